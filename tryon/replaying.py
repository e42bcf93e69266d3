"""CUDA graphs. Launching a small network's kernels one by one takes longer than running them."""

from collections import Counter
from collections.abc import Callable
from threading import Lock
from typing import Any, NamedTuple

import torch

from tryon.records import map_tensors, tensors_of

_MOST_GRAPHS = 6  # for one network; each keeps the memory of a call
_LOCK = Lock()  # a graph has one set of inputs and outputs, and only one may be recorded at a time


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: Any
    outputs: Any


class Replayer:
    """Stands in for the `forward` of a part that says `REPLAYS`: its work depends on its tensors' shapes alone.

    A shape is recorded when it comes for the second time, so that a single try-on does not pay for it.
    """

    def __init__(self, forward: Callable[..., Any]) -> None:
        self._forward, self._calls = forward, Counter[tuple]()
        self.recordings: dict[tuple, _Recording] = {}

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        given = arguments, options
        tensors = tensors_of(given)
        key = (torch.is_autocast_enabled("cuda"), *((one.shape, one.dtype) for one in tensors))
        self._calls[key] += 1
        worthwhile = key in self.recordings or (self._calls[key] > 1 and len(self.recordings) < _MOST_GRAPHS)
        if not worthwhile or not torch.is_inference_mode_enabled():
            return self._forward(*arguments, **options)
        with _LOCK, torch.cuda.device(tensors[0].device):
            if key not in self.recordings:
                self.recordings[key] = self._record(map_tensors(torch.clone, given))
            graph, inputs, outputs = self.recordings[key]
            for own, new in zip(tensors_of(inputs), tensors, strict=True):
                own.copy_(new)
            graph.replay()
            return map_tensors(torch.clone, outputs)

    def _record(self, inputs: Any) -> _Recording:
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):  # the libraries set themselves up for each thread and stream
            self._forward(*inputs[0], **inputs[1])
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            outputs = self._forward(*inputs[0], **inputs[1])
        return _Recording(graph, inputs, outputs)
