"""Loops compiled by numba, which loads only when the first of them is called."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial, update_wrapper
from typing import Any

_BLAS = "scipy.linalg.cython_blas"
_compiling = threading.RLock()
_skip_blas = False


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Decorate as `@kernel`, or with numba's options: `@kernel(fastmath=True)`.

    A kernel releases the GIL. Its machine code is kept on disk, where there is a writable place.
    """
    if function is None:
        return partial(kernel, **options)
    return update_wrapper(_Kernel(function, options), function)


def skip_blas() -> None:
    """Have numba load as if SciPy were absent, which is quicker. For a command's start-up."""
    global _skip_blas
    _skip_blas = True


class _Kernel:
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function, self._options = function, options
        self._dispatcher: Any = None

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        with _blas_hidden() if _skip_blas else nullcontext():
            return self.dispatcher()(*arguments, **keywords)

    def dispatcher(self) -> Any:
        with _compiling:
            if self._dispatcher is None:
                self._dispatcher = self._declare()
            return self._dispatcher

    def _declare(self) -> Any:
        from numba import njit

        # numba can call only compiled functions, so the kernels that this one uses are unwrapped.
        names = self._function.__globals__
        for name in self._function.__code__.co_names:
            if isinstance(names.get(name), _Kernel):
                names[name] = names[name].dispatcher()
        jit = partial(njit, self._function, nogil=True, **self._options)
        try:
            return jit(cache=True)
        except RuntimeError:  # neither the install nor the home folder is writable
            return jit()


@contextmanager
def _blas_hidden() -> Iterator[None]:
    """numba looks for SciPy's BLAS once, during the first call of any kernel."""
    global _skip_blas
    with _compiling:
        if hide := _skip_blas and _BLAS not in sys.modules:
            sys.modules[_BLAS] = None  # type: ignore[assignment]
        _skip_blas = False
        try:
            yield
        finally:
            if hide:
                del sys.modules[_BLAS]
