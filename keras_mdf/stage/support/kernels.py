"""Loops compiled by numba, which loads only when the first of them is called."""

import sys
import threading
from collections.abc import Callable
from functools import cache, partial, update_wrapper
from importlib import import_module
from types import ModuleType
from typing import Any

_BLAS = "scipy.linalg.cython_blas"
_compiling = threading.RLock()
_blas_wanted = True


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Decorate as `@kernel`, or with numba's options: `@kernel(fastmath=True)`.

    A kernel releases the GIL. Its machine code is kept on disk, where there is a writable place.
    """
    if function is None:
        return partial(kernel, **options)
    return update_wrapper(_Kernel(function, options), function)


def skip_blas() -> None:
    """Have numba load as if SciPy were absent, which is quicker. For a command's start-up."""
    global _blas_wanted
    _blas_wanted = False


class _Kernel:
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function, self._options = function, options
        self._dispatcher: Any = None

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.dispatcher()(*arguments, **keywords)

    def dispatcher(self) -> Any:
        with _compiling:
            if self._dispatcher is None:
                self._dispatcher = self._declare()
            return self._dispatcher

    def _declare(self) -> Any:
        # numba looks up the kernels that this one calls by name, and knows only its own kind.
        names = self._function.__globals__
        for name in self._function.__code__.co_names:
            if isinstance(names.get(name), _Kernel):
                names[name] = names[name].dispatcher()
        jit = partial(_numba().njit, self._function, nogil=True, **self._options)
        try:
            return jit(cache=True)
        except RuntimeError:  # neither the install nor the home folder is writable
            return jit()


@cache
def _numba() -> ModuleType:
    if not _blas_wanted and _BLAS not in sys.modules:
        sys.modules[_BLAS] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules[_BLAS]
    return import_module("numba")
