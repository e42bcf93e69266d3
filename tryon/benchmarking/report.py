"""What a benchmark found, and on what, as text, Markdown or JSON."""

import json
import os
import platform
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path

import torch

from tryon.dressing import ANSWERS
from tryon.runtime import Runtime

VERSION = 1
_LEGEND = (
    "Medians in ms, or after x in yardsticks. total: photos in, photo out. prepared: from a prepared person and "
    "garment. yardstick: one float32 ResNet-50 pass at 384x512 on the CPU."
)


@dataclass(frozen=True)
class Row:
    spec: str
    size: tuple[int, int]
    stages_ms: dict[str, float]
    total_ms: float
    total_yardsticks: float
    prepared_ms: float
    prepared_yardsticks: float
    yardstick_ms: float


@dataclass
class Benchmark:
    setting: dict[str, str | int]
    rows: list[Row] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # why each refused photo was

    def text(self) -> str:
        return "\n".join([*self._heading(), "", *("  ".join(row) for row in self._table()), "", _LEGEND])

    def markdown(self) -> str:
        header, *rows = self._table()
        rule = ["---"] * 2 + ["--:"] * (len(header) - 2)
        table = (f"| {' | '.join(map(str.strip, row))} |" for row in (header, rule, *rows))
        return "\n".join([*(f"- {line}" for line in self._heading()), "", *table, "", _LEGEND])

    def json(self) -> str:
        return json.dumps({"version": VERSION} | asdict(self), indent=1)

    def _heading(self) -> list[str]:
        return [f"{name.capitalize()}: {value}" for name, value in self.setting.items()]

    def _table(self) -> list[list[str]]:
        """Padded into columns. A type lacks some of the others' stages."""
        met = dict.fromkeys(stage for row in self.rows for stage in row.stages_ms)
        stages = [one for one in dict.fromkeys(["person", "garment", *ANSWERS.values(), *met]) if one in met]
        table = [["spec", "size", *stages, "total", "x", "prepared", "x", "yardstick"]]
        for row in self.rows:
            cells = [row.spec, "{}x{}".format(*row.size)]
            cells += [f"{row.stages_ms[stage]:.1f}" if stage in row.stages_ms else "-" for stage in stages]
            cells += [f"{row.total_ms:.1f}", f"{row.total_yardsticks:.2f}"]
            table.append(
                [*cells, f"{row.prepared_ms:.1f}", f"{row.prepared_yardsticks:.2f}", f"{row.yardstick_ms:.1f}"]
            )
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        return [[f"{cell:{'>' if n > 1 else '<'}{widths[n]}}" for n, cell in enumerate(row)] for row in table]


def describe_setting(runtime: Runtime, photos: str, count: int) -> dict[str, str | int]:
    card = f" ({torch.cuda.get_device_name(runtime.device)})" if runtime.device.type == "cuda" else ""
    packages = (f"{name} {version(name)}" for name in ("tryon", "torch", "torchvision"))
    return {
        "processor": f"{_processor()}, {os.cpu_count()} cores",
        "device": f"{runtime.device}{card}",
        "threads": torch.get_num_threads(),
        "precision": str(runtime.dtype).removeprefix("torch."),
        "versions": ", ".join([f"Python {platform.python_version()}", *packages]),
        "photos": photos,
        "count": count,
    }


def _processor() -> str:
    with suppress(OSError):  # on Linux, `platform` knows only the architecture
        if named := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return named[1]
    return platform.processor() or platform.machine()
