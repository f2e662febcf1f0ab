"""Work spread over the cores. Threads suffice, because every kernel releases the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_PHOTOS_AT_ONCE = 8  # a large photo in flight holds about a gigabyte


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def share_cores(photos: int) -> tuple[int, int]:
    """Return (photos at once, threads for each). Whole photos share cores best."""
    workers = max(1, min(cores(), MOST_PHOTOS_AT_ONCE, photos // 2))
    return workers, cores() // workers


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Iterator[Result]:
    """Like `map`, on threads. It reads only a little ahead, so memory stays flat."""
    workers = workers or cores()
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
