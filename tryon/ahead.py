"""Work that threads do ahead of its use."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice


def ahead[Item, Answer](work: Callable[[Item], Answer], items: Iterable[Item], workers: int) -> Iterator[Answer]:
    """As `map`. Unlike a pool's, it holds no more answers than it has workers."""
    waiting = iter(items)
    with ThreadPoolExecutor(workers) as pool:
        running = deque(pool.submit(work, item) for item in islice(waiting, workers))
        while running:
            answer = running.popleft().result()
            running.extend(pool.submit(work, item) for item in islice(waiting, 1))
            yield answer
