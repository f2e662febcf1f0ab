"""Work spread over the cores. Threads suffice, because every kernel releases the GIL."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

MOST_PHOTOS_AT_ONCE = 8  # a large photo in flight holds about a gigabyte


def cores() -> int:
    return os.process_cpu_count() or 1


def share_cores(photos: int) -> tuple[int, int]:
    """Return (photos at once, threads for each). Whole photos share cores best."""
    workers = max(1, min(cores(), MOST_PHOTOS_AT_ONCE, photos // 2))
    return workers, cores() // workers


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Iterator[Result]:
    """Like `map`, on threads. It reads only a little ahead, so memory stays flat."""
    workers = workers or cores()
    pool = ThreadPoolExecutor(workers)
    try:
        yield from pool.map(function, items, buffersize=2 * workers)
    finally:
        pool.shutdown(cancel_futures=True)
