"""Work spread over the cores. Threads suffice, because every kernel releases the GIL."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path, PurePosixPath

from .environment import environment_defaults

MAX_PHOTOS_AT_ONCE = 8  # a large photo in flight holds about a gigabyte
_chosen_cores: int | None = None


def cores() -> int:
    """Return how many threads to keep busy: the command's choice, or what the process may use."""
    return _chosen_cores or math.ceil(min(os.process_cpu_count() or 1, cpu_quota()))


@cache
def cpu_quota(root: Path = Path("/")) -> float:
    """Return the cores' worth of time that Linux's cgroups allow. `root` holds /proc and /sys."""
    quotas, mount = [math.inf], root / "sys/fs/cgroup"
    with suppress(OSError):
        for line in os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines():
            _, controllers, name = line.split(":", 2)
            # Every group above limits this one. A container may see its own at the mount's top.
            group = PurePosixPath(name.lstrip("/"))
            for folder in (group, *group.parents):
                if not controllers:  # version 2
                    quotas.append(_quota(mount / folder, "cpu.max"))
                elif "cpu" in controllers.split(","):
                    files = "cpu.cfs_quota_us", "cpu.cfs_period_us"
                    quotas.append(_quota(mount / "cpu" / folder, *files))
    return min(quotas)


def _quota(folder: Path, *names: str) -> float:
    """Divide the quota by the period. No limit is written as `max`, or as -1."""
    with suppress(OSError, ValueError):
        quota, period = map(int, " ".join((folder / name).read_text() for name in names).split())
        if quota > 0:
            return quota / period
    return math.inf


@contextmanager
def using_cores(count: int | None) -> Iterator[None]:
    """Size the whole process's thread pools, the libraries' included. It is for commands."""
    import cv2

    global _chosen_cores
    _chosen_cores, opencv_threads = count, cv2.getNumThreads()
    cv2.setNumThreads(min(opencv_threads, cores()))
    try:
        with environment_defaults(TF_NUM_INTRAOP_THREADS=str(cores())):
            yield
    finally:
        _chosen_cores = None
        cv2.setNumThreads(opencv_threads)


def share_cores(photos: int) -> tuple[int, int]:
    """Return (photos at once, threads for each). Parallel photos scale better than threads."""
    workers = max(1, min(cores(), MAX_PHOTOS_AT_ONCE, photos // 2))
    return workers, cores() // workers


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Iterator[Result]:
    """Like `map`, on threads. It reads only a little ahead, so memory stays flat."""
    workers = workers or cores()
    with ThreadPoolExecutor(workers) as pool:
        yield from pool.map(function, items, buffersize=2 * workers)
