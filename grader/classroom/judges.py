"""Long-lived judge processes. Each has its own warm process, and grades one hand-in after another.

A hand-in that brings one down gets a grader error, and the next gets a new judge.
"""

import _thread
import contextlib
import gc
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import msgspec

from grader.errors import GraderFault, Refusal
from grader.formats import bundle as bundles
from grader.formats import protocol
from grader.formats.result import Result
from grader.handin.files import Gathered
from grader.judge import Judge, Options
from grader.judge.failsafe import faulted
from grader.sandbox.processes import python_command

_SETTLED_AFTER = 3  # hand-ins


class Brief(msgspec.Struct):
    """What is the same for every hand-in of a batch."""

    batch: str
    bundle: bytes
    rules_only: bool
    private: list[str] | None
    command: list[str] | None = None  # starts a judge in a container, and not on this machine


_judges: dict[tuple[str, int], "subprocess.Popen[bytes]"] = {}  # by batch and by the thread that owns it


def grade(brief: Brief, gathered: Gathered) -> Result:
    """Runs in a thread of the local pool or of a Dask worker. Raises Refusal or GraderFault."""
    key = brief.batch, threading.get_ident()
    is_new = key not in _judges or _judges[key].poll() is not None
    if is_new:
        command = brief.command or python_command(__name__, "serve")
        _judges[key] = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
    judge = _judges[key]
    assert judge.stdin and judge.stdout
    try:
        if is_new:
            protocol.send(judge.stdin, brief)
        protocol.send(judge.stdin, gathered)
        answer: Result | str = protocol.receive(judge.stdout, Result | str)[0]
    except (OSError, EOFError, ValueError):
        _stop(key)
        raise GraderFault("The judge's process was lost while it had this hand-in.") from None
    if isinstance(answer, str) or answer.score is None:
        _stop(key)
    if isinstance(answer, str):
        raise Refusal(answer)
    return answer


def dismiss(batch: str) -> None:
    for key in [key for key in list(_judges) if key[0] == batch]:
        _stop(key)


def _stop(key: tuple[str, int]) -> None:
    if judge := _judges.pop(key, None):
        with contextlib.suppress(OSError), judge:  # which closes its input, and waits
            assert judge.stdin
            judge.stdin.close()
            judge.wait()


def serve() -> None:
    """The judge's process. It ends, with its workers, as soon as its input does."""
    requests, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    sys.stdout = sys.stderr
    brief, _ = protocol.receive(requests, Brief)
    bundle = bundles.parse(brief.bundle, "bundle.json")
    private = None if brief.private is None else list(map(Path, brief.private))
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
        try:
            with Judge.for_the_record(bundle, private) as judge:
                for count, gathered in enumerate(_arriving(requests, judge)):
                    protocol.send(replies, _result(judge, gathered, Options(rules_only=brief.rules_only, jobs=1)))
                    if count == _SETTLED_AFTER:  # pytest and the records are here to stay, so stop looking through them
                        gc.collect()
                        gc.freeze()
        except Refusal as refusal:
            protocol.send(replies, str(refusal))
    os._exit(0)


def _result(judge: Judge, gathered: Gathered, options: Options) -> Result:
    try:
        return judge.grade(gathered, options)
    except Refusal:
        raise
    except Exception as error:
        return faulted(judge.bundle, error)


def _arriving(requests: IO[bytes], judge: Judge) -> Iterator[Gathered]:
    """The hand-ins. A thread reads them, so that the end of the input is noticed even in the middle of one."""
    handins: queue.SimpleQueue[Gathered | None] = queue.SimpleQueue()

    def listen() -> None:
        with contextlib.suppress(EOFError):
            while True:
                handins.put(protocol.receive(requests, Gathered)[0])
        _thread.interrupt_main()
        judge.interrupt()
        handins.put(None)

    threading.Thread(target=listen, daemon=True).start()
    while gathered := handins.get():
        yield gathered
