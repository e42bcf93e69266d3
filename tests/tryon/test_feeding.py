import os
import sys
from types import SimpleNamespace

import pytest
import torch

from tryon.training.feeding import Feeder


def batches_for(device):
    def batch(ids, rng, augment):
        return {"ids": torch.tensor(ids), "chance": torch.tensor(rng.random()), "maker": torch.tensor(os.getpid())}

    sources, data = SimpleNamespace(runtime=SimpleNamespace(device=torch.device(device))), [*range(7)]
    task = SimpleNamespace(
        FORKS=True, sources=sources, data=SimpleNamespace(training_ids=data), settings={"batch_size": 3}, batch=batch
    )
    return list(Feeder(task, seed=4, process=0, processes=1, workers=2).batches(range(2, 9)))


@pytest.mark.skipif(sys.platform != "linux", reason="only there are processes forked")
@pytest.mark.filterwarnings("ignore:.*(pin_memory|fork)")
def test_a_gpus_batches_come_from_other_processes_and_are_the_same():
    threaded, forked = batches_for("cpu"), batches_for("cuda")
    assert {one.pop("maker").item() for one in threaded} == {os.getpid()}
    assert len({one.pop("maker").item() for one in forked} - {os.getpid()}) == 2
    torch.testing.assert_close(forked, threaded, atol=0, rtol=0)
