"""Pairs a second from prepared people and garments, given as lists: each of the people in each of the garments."""

import argparse
import time
from itertools import product
from pathlib import Path
from statistics import median

from PIL import Image

from tryon import Pipeline

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("people", type=Path)
parser.add_argument("garments", type=Path)
parser.add_argument("--count", type=int, default=16, help="of each")
parser.add_argument("--device", default="auto")
options = parser.parse_args()

pipeline = Pipeline.from_spec(device=options.device)
people, garments = (
    [prepare(Image.open(path).resize((768, 1024))) for path in sorted(folder.iterdir())[: options.count]]
    for folder, prepare in ((options.people, pipeline.prepare_person), (options.garments, pipeline.prepare_garment))
)
pairs, rates = list(product(people, garments)), []
for _ in range(5):
    start = time.perf_counter()
    for first in range(0, len(pairs), pipeline.batch_size):
        last = pipeline(*map(list, zip(*pairs[first : first + pipeline.batch_size], strict=True)))[0]
    rates.append(len(pairs) / (time.perf_counter() - start))
print(f"{rates[0]:.1f} pairs a second in the first pass, and {median(rates[1:]):.1f} in the next four")
print("Milliseconds for the last batch:", {stage: round(1000 * seconds, 1) for stage, seconds in last.timings.items()})
