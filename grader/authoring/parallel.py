"""Shares work among forked copies of this process, which have torch and the course's code loaded already."""

import contextlib
import gc
import multiprocessing
import signal
import sys
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from grader.errors import GraderFault, Refusal
from grader.formats import storage
from grader.judge import Judge
from grader.judge.options import processors
from grader.sandbox.launcher import can_fork

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_PROCESSES = 6
_ERRORS_FOR_PEOPLE = (Refusal, GraderFault, OSError)


def mapped(work: Callable[[Item], Result], items: Sequence[Item], fewest_each: int = 1) -> list[Result]:
    """Like `map`, but what the work changes besides its result may be lost. A process is worth `fewest_each` items."""
    return list(_each_result(work, items, fewest_each, lambda: None))


def judged(
    judge: Judge, jobs: Sequence[Callable[[Judge], Result]], fewest_each: int = 1
) -> Generator[Result, None, None]:
    """The result of each job, in order. Every process does its jobs with a branch of this judge."""
    judge.prepare()
    return _each_result(lambda job: job(judge), jobs, fewest_each, judge.branch)


def _each_result(
    work: Callable[[Item], Result], items: Sequence[Item], fewest_each: int, in_each_fork: Callable[[], None]
) -> Generator[Result, None, None]:
    """In order, as they come."""
    count = min(processors(), MOST_PROCESSES, len(items) // fewest_each)
    if count < 2 or not can_fork() or _has_a_gpu():
        yield from map(work, items)
        return
    with _forks(count, lambda number: work(items[number]), in_each_fork) as idle:
        unsent, busy = list(reversed(range(len(items)))), {}
        done: dict[int, Any] = {}
        for wanted in range(len(items)):
            while wanted not in done:
                while idle and unsent:
                    pipe = idle.pop()
                    busy[pipe] = unsent.pop()
                    pipe.send(busy[pipe])
                for pipe in wait(list(busy)):  # type: ignore[assignment]
                    done[busy.pop(pipe)] = _receive(pipe)
                    idle.append(pipe)
            if isinstance(result := done.pop(wanted), Exception):
                raise result
            yield result


def _has_a_gpu() -> bool:
    """Then torch, once it has taken a gradient, refuses to take one in a fork."""
    torch = sys.modules.get("torch")
    return bool(torch and (torch.cuda.is_available() or (hasattr(torch, "xpu") and torch.xpu.is_available())))


def _receive(pipe: Connection) -> Any:
    try:
        return pipe.recv()
    except (EOFError, OSError):
        raise GraderFault("A process that ran the course's code crashed, was killed or ended itself.") from None


@contextlib.contextmanager
def _forks(count: int, work: Callable[[int], object], start: Callable[[], None]) -> Iterator[list[Connection]]:
    pipes: list[Connection] = []
    processes = []
    try:
        for _ in range(count):
            ours, theirs = multiprocessing.Pipe()
            pipes.append(ours)
            with theirs:
                process = multiprocessing.get_context("fork").Process(target=_serve, args=(theirs, pipes, work, start))
                process.start()
            processes.append(process)
        yield list(pipes)
    except BaseException:
        for process in processes:
            process.terminate()
        raise
    finally:
        for pipe in pipes:
            pipe.close()
        for process in processes:
            process.join()


def _serve(
    pipe: Connection, parents_ends: list[Connection], work: Callable[[int], object], start: Callable[[], None]
) -> None:
    """Until the parent closes the pipe, or ends."""
    gc.freeze()  # or the first collection would copy all the memory that it shares
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # its other threads are not copied, and it would wait for them
    for end in parents_ends:
        end.close()
    # A progress bar's thread may have been writing at the moment of the fork, and would hold their locks for ever.
    sys.stdout, sys.stderr = (open(number, "w", closefd=False) for number in (1, 2))  # noqa: SIM115
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent passes Ctrl-C on
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(EOFError, ConnectionError, KeyboardInterrupt), storage.own_temporary_files():
        start()
        while True:
            number = pipe.recv()
            try:
                pipe.send(work(number))
            except Exception as error:
                pipe.send(error if isinstance(error, _ERRORS_FOR_PEOPLE) else RuntimeError(traceback.format_exc()))
