"""Sends a running `tryon serve` 200 requests from 8 clients, and checks that each gets its own picture."""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from gradio_client import Client, handle_file
from PIL import Image

from tryon import Pipeline

CLIENTS, REQUESTS = 8, 200

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("people", type=Path)
parser.add_argument("garments", type=Path)
parser.add_argument("--address", default="http://127.0.0.1:7860")
options = parser.parse_args()
people, garments = (sorted(folder.iterdir()) for folder in (options.people, options.garments))
pairs = [(people[n % len(people)], garments[(n + n // len(garments)) % len(garments)]) for n in range(REQUESTS)]


def visit(client: int) -> list[tuple[Path, Path, str, float]]:
    asker, answers = Client(options.address, verbose=False, download_files=out, analytics_enabled=False), []
    for person, garment in pairs[client::CLIENTS]:
        asked = time.perf_counter()
        path = asker.predict(handle_file(person), handle_file(garment), api_name="/try_on")
        answers.append((person, garment, path, time.perf_counter() - asked))
    return answers


with TemporaryDirectory() as out, ThreadPoolExecutor(CLIENTS) as pool:
    start = time.perf_counter()
    answers = [answer for visited in pool.map(visit, range(CLIENTS)) for answer in visited]
    seconds, pipeline = time.perf_counter() - start, Pipeline.from_spec()
    same = sum(np.array_equal(np.array(Image.open(one[2])), np.array(pipeline(*one[:2]).image)) for one in answers)
print(f"{len(answers)} answers to {len(set(pairs))} different pairs in {seconds:.0f} s; {same} are Python's picture")
print(f"Half waited under {median(answer[3] for answer in answers):.1f} s")
