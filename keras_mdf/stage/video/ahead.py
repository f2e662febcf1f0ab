"""A step of a pipeline on a thread of its own."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import repeat, takewhile

MOST_AHEAD = 4  # frames; it evens out those that cost more than the rest


@contextmanager
def ahead[Item](source: Generator[Item]) -> Iterator[Iterator[Item]]:
    """Yield the items of `source`, each made a little before it is asked for."""
    with closing(source), ThreadPoolExecutor(1) as pool:
        made = pool.map(next, repeat(source), repeat(None), buffersize=MOST_AHEAD)
        yield takewhile(lambda item: item is not None, made)
