"""Thread pools for work that releases the GIL, and progress bars."""

import itertools
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from wasserlearn._native.interrupts import thread_state

Task = TypeVar("Task")
Result = TypeVar("Result")


def make_progress_bar(items: Iterable[Result] | None = None, **options: Any) -> tqdm:
    """Return a bar that appears after a second, and updates every 10 s if stderr is no TTY."""
    return tqdm(items, delay=1, mininterval=0.5 if sys.stderr.isatty() else 10, **options)


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # loads SciPy's BLAS, so that the controller finds it

    return ThreadpoolController()


def get_blas_thread_count() -> int:
    """Return the current BLAS thread limit. Many small products run faster with one thread each."""
    libraries = _get_threadpool_controller().select(user_api="blas").info()
    return max((library["num_threads"] for library in libraries), default=1)


@contextmanager
def _open_thread_pool(thread_count: int) -> Iterator[ThreadPoolExecutor]:
    """Open a pool that cancels its unfinished tasks on exit, including those of nested pools."""
    cancel_event = threading.Event()
    cancel_events = (*thread_state.cancel_events, cancel_event)

    def initialize_worker() -> None:
        thread_state.cancel_events = cancel_events

    pool = ThreadPoolExecutor(thread_count, initializer=initialize_worker)
    try:
        yield pool
    finally:
        cancel_event.set()
        pool.shutdown(cancel_futures=True)


def thread_map(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    n_jobs: int | None,
    progress_label: str | None = None,
) -> list[Result]:
    """Return `function(task)` for each task, in order, computed by `n_jobs` threads.

    As in scikit-learn, `n_jobs=-1` uses every core. BLAS is limited to one thread meanwhile. With a
    `progress_label`, work that takes over a second shows a progress bar. Ctrl-C stops a running
    task when a kernel polls `is_interrupted` or returns.
    """
    thread_count = max(min(effective_n_jobs(n_jobs), len(tasks)), 1)
    with _get_threadpool_controller().limit(limits=1), _open_thread_pool(thread_count) as pool:
        results = pool.map(function, tasks) if thread_count > 1 else map(function, tasks)
        if progress_label:
            results = iter(make_progress_bar(results, desc=progress_label, total=len(tasks)))
        return list(results)


def imap_ordered(
    make_task: Callable[[int], Callable[[], Result] | None], max_in_flight: int, n_jobs: int | None
) -> Iterator[Result]:
    """Yield the results of the tasks `make_task(0)`, `make_task(1)`, ..., until that returns None.

    `make_task(i)` is called once the first `i - max_in_flight + 1` results, and at least `i / 2`,
    are consumed. A task may thus use those results and still be independent of `n_jobs`.
    """
    thread_count = effective_n_jobs(n_jobs)
    pending: deque[Callable[[], Result]] = deque()
    with _open_thread_pool(thread_count) as pool:
        for consumed_count in itertools.count():
            while len(pending) < min(max_in_flight, consumed_count + 1):
                task = make_task(consumed_count + len(pending))
                if task is None:
                    break
                pending.append(pool.submit(task).result if thread_count > 1 else task)
            if not pending:
                return
            yield pending.popleft()()
