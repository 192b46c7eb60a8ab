"""Where the judges run: on this machine, or on the workers of a Dask scheduler."""

import contextlib
import logging
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from grader.classroom import judges
from grader.classroom.judges import Brief
from grader.errors import Refusal
from grader.formats.result import Result
from grader.handin.files import Gathered


class Pool(NamedTuple):
    submit: Callable[[Gathered], Future[Result]]
    width: Callable[[], int]  # how many it can grade at once just now


@contextlib.contextmanager
def local(brief: Brief, jobs: int) -> Iterator[Pool]:
    executor = ThreadPoolExecutor(jobs)
    try:
        yield Pool(lambda gathered: executor.submit(judges.grade, brief, gathered), lambda: jobs)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        judges.dismiss(brief.batch)


def _held(brief: Brief) -> Brief:
    return brief


@contextlib.contextmanager
def dask(brief: Brief, address: str) -> Iterator[Pool]:
    """The workers need the kit, but no shared disk. Dask reruns the work of one that is lost."""
    try:
        from distributed import Client
    except ImportError:
        raise Refusal('--scheduler needs the dask extra. In the kit\'s folder: pip install ".[dask]"') from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise Refusal(f"The Dask scheduler at {address} cannot be reached: {error}") from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # A task and not scattered data, so that the scheduler can make it again.
        shared = client.submit(_held, brief, pure=False)
        executor = client.get_executor(pure=False)
        try:
            yield Pool(partial(executor.submit, judges.grade, shared), lambda: max(1, sum(client.nthreads().values())))
        finally:
            executor.shutdown(wait=False)
            with contextlib.suppress(OSError):
                client.run(judges.dismiss, brief.batch, on_error="ignore")
