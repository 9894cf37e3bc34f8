"""Ctrl-C and cancellation for compiled code, during which Python runs no signal handlers.

A long loop polls `is_interrupted` and returns early if it is true. The kernel's dispatcher then
discards the incomplete result and raises the pending exception. Compiled code does not raise it,
because numba does not free the arrays of the frames that an exception unwinds.
"""

import ctypes
import sys
import threading
from concurrent.futures import CancelledError
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

#: Between two acquisitions of the GIL by one thread; each may have to wait for other threads.
_CHECK_INTERVAL_NS = 100_000_000
LOG2_WORK_PER_POLL = 24  # multiply-adds; a few milliseconds
_INT32, _INT64, _POINTER = ir.IntType(32), ir.IntType(64), cgutils.voidptr_t


class _ThreadState(threading.local):
    #: Raised during a kernel, by a signal handler or by cancellation, and not yet propagated.
    pending_error: BaseException | None = None
    #: One event for each enclosing thread pool. Any of them cancels this thread's task.
    cancel_events: tuple[threading.Event, ...] = ()


thread_state = _ThreadState()


def raise_if_interrupted() -> None:
    """Raise this thread's pending exception, or `CancelledError` if its task is cancelled.

    On the main thread, entering this function also runs the handlers of pending signals.
    """
    if thread_state.pending_error is not None:
        try:
            raise thread_state.pending_error
        finally:
            thread_state.pending_error = None
    for event in thread_state.cancel_events:
        if event.is_set():
            raise CancelledError


def _create_thread_local_key() -> int:
    """Allocate a key in CPython's thread-specific storage, which is accessible without the GIL."""
    key = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_tss_alloc", ctypes.pythonapi))()
    if ctypes.pythonapi.PyThread_tss_create(ctypes.c_void_p(key)):
        raise MemoryError("PyThread_tss_create could not create a thread-local key.")
    return key


# Cached machine code cannot contain addresses, so it refers to these objects by symbol name.
binding.add_symbol("wasserlearn_deadline_key", _create_thread_local_key())
binding.add_symbol("wasserlearn_thread_state", id(thread_state))
binding.add_symbol("wasserlearn_raise_if_interrupted", id(raise_if_interrupted))


def _emit_call(builder: Any, name: str, return_type: Any, *arguments: Any) -> Any:
    function_type = ir.FunctionType(return_type, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, name)
    return builder.call(function, arguments)


def _emit_monotonic_ns(builder: Any) -> Any:
    """Read the clock of `time.monotonic_ns`, without the GIL."""
    if sys.version_info < (3, 13):
        return _emit_call(builder, "_PyTime_GetMonotonicClock", _INT64)
    result = cgutils.alloca_once(builder, _INT64)
    _emit_call(builder, "PyTime_MonotonicRaw", _INT32, result)
    return builder.load(result)


def _emit_python_check(context: Any, builder: Any) -> Any:
    """Call `raise_if_interrupted` and store its exception, if any. Returns whether it raised."""
    api = context.get_python_api(builder)
    gil_state = api.gil_ensure()
    result = api.call_function_objargs(api.get_c_object("wasserlearn_raise_if_interrupted"), [])
    has_raised = cgutils.is_null(builder, result)
    api.decref(result)
    with builder.if_then(has_raised):
        error_type, error, traceback = (cgutils.alloca_once(builder, api.pyobj) for _ in range(3))
        for name in ("PyErr_Fetch", "PyErr_NormalizeException"):
            _emit_call(builder, name, ir.VoidType(), error_type, error, traceback)
        state = api.get_c_object("wasserlearn_thread_state")
        api.object_setattr_string(state, "pending_error", builder.load(error))
        for reference in (error_type, error, traceback):
            api.decref(builder.load(reference))
    api.gil_release(gil_state)
    return has_raised


def _define_poll_function(context: Any, module: Any) -> Any:
    """Define the body of `is_interrupted` once per module, outside the loops that call it."""
    function_type = ir.FunctionType(cgutils.bool_t, [])
    function = cgutils.get_or_insert_function(module, function_type, "wasserlearn_is_interrupted")
    if not function.is_declaration:
        return function
    function.linkage = "linkonce_odr"
    function.attributes.add("noinline")
    builder = ir.IRBuilder(function.append_basic_block())
    key = context.get_c_value(builder, _POINTER.pointee, "wasserlearn_deadline_key")
    deadline = builder.ptrtoint(_emit_call(builder, "PyThread_tss_get", _POINTER, key), _INT64)
    now = _emit_monotonic_ns(builder)
    with builder.if_then(builder.icmp_signed("<", now, deadline)):
        builder.ret(cgutils.false_bit)
    # The deadline stays expired, so that each later poll finds the pending exception too.
    with builder.if_then(_emit_python_check(context, builder)):
        builder.ret(cgutils.true_bit)
    next_deadline = builder.inttoptr(builder.add(now, _INT64(_CHECK_INTERVAL_NS)), _POINTER)
    _emit_call(builder, "PyThread_tss_set", _INT32, key, next_deadline)
    builder.ret(cgutils.false_bit)
    return function


@intrinsic
def is_interrupted(typing_context: Any) -> Any:
    """In compiled code: whether to return early. Once true, it stays true until the kernel returns.

    A call reads the clock, so poll at most once per few microseconds of work.
    """

    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.call(_define_poll_function(context, builder.module), [])

    return types.boolean(), emit_ir


@register_jitable(_nrt=False, forceinline=True)
def is_interrupted_at(iteration: int, work: int) -> bool:
    """`is_interrupted` for a loop with at most about `work` multiply-adds per iteration.

    It polls only when the cumulative work passes a multiple of 2**LOG2_WORK_PER_POLL.
    """
    before, after = iteration * work, (iteration + 1) * work
    return (before ^ after) >> LOG2_WORK_PER_POLL != 0 and is_interrupted()
