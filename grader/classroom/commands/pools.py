"""Where the judges run: on this machine, or on the workers of a Dask scheduler."""

import contextlib
import ipaddress
import logging
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from typing import NamedTuple
from urllib.parse import urlsplit

from grader.classroom import judges
from grader.classroom.judges import Brief
from grader.errors import Refusal
from grader.formats.result import Result
from grader.handin.files import Gathered

LOOK_EVERY = 2  # seconds between counts of the workers
GIVE_UP_AFTER = 300  # seconds without a worker

Futures = list[Future[Result]]


class Pool(NamedTuple):
    submit: Callable[[Gathered], Future[Result]]
    width: Callable[[], int]  # how many it can grade at once just now
    wait: Callable[[Futures], Futures]  # returns those that are done, as soon as any is


def _done(futures: Futures, timeout: float | None = None) -> Futures:
    return list(wait(futures, timeout, FIRST_COMPLETED).done)


@contextlib.contextmanager
def local(brief: Brief, jobs: int) -> Iterator[Pool]:
    executor = ThreadPoolExecutor(jobs)
    try:
        yield Pool(lambda gathered: executor.submit(judges.grade, brief, gathered), lambda: jobs, _done)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        judges.dismiss(brief.batch)


def is_private(address: str, default_scheme: str = "tcp") -> bool:
    """Whether what is sent to this scheduler is encrypted, or stays on this machine."""
    try:
        parts = urlsplit(address if "://" in address else f"{default_scheme}://{address}")
        if parts.scheme in ("tls", "wss") or parts.hostname == "localhost":
            return True
        return ipaddress.ip_address(parts.hostname or "").is_loopback
    except ValueError:
        return False


def _held(brief: Brief) -> Brief:
    return brief


def _wait_for_workers(threads: Callable[[], int], tell: Callable[[str], None], futures: Futures) -> Futures:
    deserted_since = None
    while not (done := _done(futures, LOOK_EVERY)):
        if threads():
            deserted_since = None
        elif deserted_since is None:
            deserted_since = time.monotonic()
            tell(f"The scheduler has no workers. Waiting up to {GIVE_UP_AFTER} seconds for a `dask worker` to join.")
        elif time.monotonic() - deserted_since > GIVE_UP_AFTER:
            raise Refusal("No worker joined the scheduler. Start one, and run the batch again: it will resume.")
    return done


@contextlib.contextmanager
def dask(brief: Brief, address: str, tell: Callable[[str], None]) -> Iterator[Pool]:
    """The workers need the kit, but no shared disk. Dask reruns the work of one that is lost."""
    try:
        from dask import config  # here, because it is an optional extra
        from distributed import Client
    except ImportError:
        raise Refusal('--scheduler needs the dask extra. In the kit\'s folder: pip install ".[dask]"') from None
    if not is_private(address, config.get("distributed.comm.default-scheme")):
        raise Refusal(
            f"{address} is not a tls:// address, so the hidden cases and the students' work would cross the network "
            "in the clear. Set up TLS as docs/instructors/clusters.md shows, or use a scheduler on 127.0.0.1."
        )
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise Refusal(f"The Dask scheduler at {address} cannot be reached: {error}") from None

    def threads() -> int:
        return int(sum(client.nthreads().values()))

    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # A task and not scattered data, so that the scheduler can make it again.
        shared = client.submit(_held, brief, pure=False)
        executor = client.get_executor(pure=False)
        submit = partial(executor.submit, judges.grade, shared)
        try:
            yield Pool(submit, lambda: max(1, threads()), partial(_wait_for_workers, threads, tell))
        finally:
            executor.shutdown(wait=False)
            with contextlib.suppress(OSError):
                client.run(judges.dismiss, brief.batch, on_error="ignore")
