"""Locks, queues and pools for a program that may not start another process.

A pool does each job at once, in the caller's thread. So its work is counted as the caller's, and comes in one order.
"""

import concurrent.futures
import copy
import multiprocessing
import multiprocessing.context
import multiprocessing.dummy
import multiprocessing.heap
import multiprocessing.pool
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import Any


class _Finished(Future[Any]):
    """The result of a job, under the names of both kinds of pool."""

    def get(self, timeout: float | None = None) -> Any:
        return self.result()

    def successful(self) -> bool:
        return self.exception() is None

    def wait(self, timeout: float | None = None) -> None:
        return None

    ready = Future.done


class _ProcessPoolExecutor(Executor):
    def __init__(
        self, max_workers: Any = None, mp_context: Any = None, initializer: Any = None, initargs: Any = (), **_: Any
    ) -> None:
        if initializer:
            initializer(*initargs)

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> _Finished:
        return _finished(lambda: function(*copy.deepcopy(arguments), **copy.deepcopy(options)))


def _finished(job: Callable[[], Any], callback: Any = None) -> _Finished:
    finished = _Finished()
    try:
        finished.set_result(job())
    except Exception as error:
        finished.set_exception(error)
    if callback and finished.successful():
        callback(finished.result())
    return finished


class _ThreadPool:
    def __init__(
        self, processes: Any = None, initializer: Any = None, initargs: Any = (), *_: Any, **options: Any
    ) -> None:
        if initializer:
            initializer(*initargs)

    def apply(self, func: Any, args: Any = (), kwds: Any = None) -> Any:
        return func(*args, **(kwds or {}))

    def starmap(self, func: Any, iterable: Iterable[Any], chunksize: Any = None) -> list[Any]:
        return [self.apply(func, arguments) for arguments in iterable]

    def map(self, func: Any, iterable: Iterable[Any], chunksize: Any = None) -> list[Any]:
        return self.starmap(func, zip(iterable))

    def imap(self, func: Any, iterable: Iterable[Any], chunksize: Any = None) -> Iterator[Any]:
        return iter(self.map(func, iterable))

    def apply_async(self, func: Any, args: Any = (), kwds: Any = None, callback: Any = None, **_: Any) -> _Finished:
        return _finished(lambda: self.apply(func, args, kwds), callback)

    def map_async(self, func: Any, iterable: Any, chunksize: Any = None, callback: Any = None, **_: Any) -> _Finished:
        return _finished(lambda: self.map(func, iterable), callback)

    def starmap_async(self, func: Any, iterable: Any, chunksize: Any = None, callback: Any = None) -> _Finished:
        return _finished(lambda: self.starmap(func, iterable), callback)

    def __enter__(self) -> "_ThreadPool":
        return self

    def close(self, *_: object) -> None:
        return None

    imap_unordered = imap
    join = terminate = __exit__ = close


class _ProcessPool(_ThreadPool):
    def apply(self, func: Any, args: Any = (), kwds: Any = None) -> Any:
        """Another process would be sent copies, so what the job changes in its arguments is lost here too."""
        return super().apply(func, copy.deepcopy(args), copy.deepcopy(kwds))


class _Queue(queue.Queue[Any]):
    def close(self) -> None:
        return None

    join_thread = cancel_join_thread = close


class _Manager:
    def __getattr__(self, name: str) -> Any:
        return getattr(multiprocessing.dummy, name)

    def __enter__(self) -> "_Manager":
        return self

    def shutdown(self, *_: object) -> None:
        return None

    __exit__ = shutdown


def install() -> None:
    """Before torch is imported, which copies these names."""
    locks = ("Lock", "RLock", "Semaphore", "BoundedSemaphore", "Condition", "Event", "Barrier")
    replacements = {name: getattr(threading, name) for name in locks}
    replacements |= dict.fromkeys(("Queue", "SimpleQueue", "JoinableQueue"), _Queue)
    replacements |= {"Pool": _ProcessPool, "Manager": _Manager, "Pipe": multiprocessing.dummy.Pipe}
    for name, replacement in replacements.items():
        setattr(multiprocessing, name, replacement)
        setattr(multiprocessing.context.BaseContext, name, staticmethod(replacement))
    multiprocessing.heap.Arena._dir_candidates = []  # type: ignore[attr-defined]  # a shared Value goes in scratch
    vars(multiprocessing.pool).update(ThreadPool=_ThreadPool)
    vars(concurrent.futures).update(ProcessPoolExecutor=_ProcessPoolExecutor)
