"""Times `tryon batch` from process start to exit, in yardsticks for each picture, and gives its peak memory."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

_YARDSTICK = """
import time, torch, torchvision
network, noise = torchvision.models.resnet50().eval().requires_grad_(False), torch.randn(1, 3, 512, 384)
for _ in range(15):
    start = time.perf_counter()
    network(noise)
    print(time.perf_counter() - start)
"""


def yardsticks() -> list[float]:
    """In a process of its own, since a child's peak memory counts its parent's."""
    return list(map(float, subprocess.check_output([sys.executable, "-c", _YARDSTICK]).split()))[3:]


parser = argparse.ArgumentParser(description=__doc__, epilog="The arguments are those of tryon batch, but for -o.")
before = yardsticks()
with TemporaryDirectory() as out:
    start = time.perf_counter()
    run = subprocess.Popen([sys.executable, "-m", "tryon", "batch", *parser.parse_known_args()[1], "-o", out])
    usage, seconds = os.wait4(run.pid, 0)[2], time.perf_counter() - start
    each = seconds / len(list(Path(out).glob("*+*")))
unit = median(before + yardsticks())
print(f"{1000 * each:.0f} ms a picture, or {each / unit:.2f} yardsticks of {1000 * unit:.0f} ms")
print(f"{usage.ru_maxrss / 1e6:.2f} GB at most")
