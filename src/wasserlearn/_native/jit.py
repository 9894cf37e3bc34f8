"""The decorators that compile this package: without the GIL, in strict IEEE arithmetic."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from llvmlite.binding import get_host_cpu_features
from numba import config, njit
from numba.core.registry import CPUDispatcher

from wasserlearn._native.compile_cache import CompileCache
from wasserlearn._native.interrupts import raise_if_interrupted
from wasserlearn._native.source_digest import compute_source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

#: The features of the target processor, such as "+avx2,-avx512f,...".
CPU_FEATURES = (
    get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
)
_INTERNAL_OPTIONS = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_call_compiled = CPUDispatcher.__call__  # faster than a lookup through `super()` in each call


class _KernelDispatcher(CPUDispatcher):
    """Raises the exception, such as `KeyboardInterrupt`, that made its kernel return early."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return _call_compiled(self, *args, **kwargs)
        except SystemError as error:
            # numba calls Python to build a named tuple, and wraps a signal handler's exception.
            cause: BaseException = error
            while cause.__cause__ is not None:
                cause = cause.__cause__
            raise cause from None
        finally:
            raise_if_interrupted()

    def enable_caching(self) -> None:
        self._cache = CompileCache(self.py_func)


def jit_entry(function: Function) -> Function:
    """Compile a function that Python calls, on first use, and cache it on disk."""
    # The qualified name is part of the cache file's name.
    function.__qualname__ += "_" + compute_source_digest(Path(function.__code__.co_filename))
    options = {"nopython": True, "nogil": True, "error_model": "numpy"}
    dispatcher = _KernelDispatcher(function, locals={}, targetoptions=options)
    with suppress(RuntimeError):  # no cache directory is writable, so each process compiles
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


def jit_internal(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return cast(Function, njit(**_INTERNAL_OPTIONS)(function))


def jit_inline_ir(function: Function) -> Function:
    """Inline a function with one caller at the level of numba's IR, to save compile time.

    LLVM optimizes each compiled function together with all of its callees, so every further level
    in the call graph of a large solver costs seconds.
    """
    return cast(Function, njit(inline="always", **_INTERNAL_OPTIONS)(function))


def jit_inline_no_alloc(function: Function) -> Function:
    """Inline a function of an inner loop into its callers, without reference counting.

    It must not allocate, and may return an array only to a caller with this same decorator.
    """
    return cast(Function, njit(_nrt=False, forceinline=True, **_INTERNAL_OPTIONS)(function))
