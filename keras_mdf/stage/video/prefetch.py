"""A step of a pipeline on a thread of its own."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import repeat, takewhile

BUFFER_SIZE = 4  # items made in advance, so that one slow item does not stall the next step


@contextmanager
def prefetch[Item](source: Generator[Item]) -> Iterator[Iterator[Item]]:
    """Yield the items of `source`, which a background thread makes in advance."""
    with closing(source), ThreadPoolExecutor(1) as pool:
        made = pool.map(next, repeat(source), repeat(None), buffersize=BUFFER_SIZE)
        yield takewhile(lambda item: item is not None, made)
