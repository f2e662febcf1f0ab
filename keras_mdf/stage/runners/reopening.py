"""A runner that can be sent to another process, or inherited by one."""

import ctypes
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ..predictor import Graph, Runner


class ReopeningRunner(Mapping[str, Graph]):
    """Holds what `open_runner` returns, and calls it again in each process that needs the graphs.

    It pickles as `open_runner` does, so give it a `partial` of a module's function.
    """

    def __init__(self, open_runner: Callable[[], Runner]) -> None:
        self._open, self._opening = open_runner, threading.Lock()
        self._runner: Runner | None = open_runner()
        _alive[id(self)] = self

    def __getitem__(self, name: str) -> Graph:
        return self._opened()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._opened())

    def __len__(self) -> int:
        return len(self._opened())

    def __reduce__(self) -> tuple[Any, ...]:
        return ReopeningRunner, (self._open,)

    def _opened(self) -> Runner:
        with self._opening:
            if self._runner is None:
                self._runner = self._open()
            return self._runner

    def _abandon(self) -> None:
        # Closing a session joins its threads, which a fork lacks. It is leaked, or it would hang.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._runner))
        self._runner, self._opening = None, threading.Lock()


_alive: weakref.WeakValueDictionary[int, ReopeningRunner] = weakref.WeakValueDictionary()


def _abandon_all() -> None:
    for runner in list(_alive.values()):
        runner._abandon()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_all)
