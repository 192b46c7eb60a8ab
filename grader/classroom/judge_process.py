"""What runs in a judge's process: it grades one hand-in after another, and ends as soon as its input does."""

import _thread
import contextlib
import gc
import os
import queue
import socket
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NoReturn

import msgspec

from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.formats import protocol, storage
from grader.formats.result import Result
from grader.handin.files import Gathered
from grader.judge import Judge, Options
from grader.judge.failsafe import faulted


class Brief(msgspec.Struct):
    """What is the same for every hand-in of a batch."""

    batch: str
    bundle: bytes
    rules_only: bool
    private: list[str] | None
    command: list[str] | None = None  # starts a judge in a container, and not on this machine

    def judge(self) -> Judge:
        private = None if self.private is None else list(map(Path, self.private))
        return Judge.for_the_record(bundles.parse(self.bundle, "bundle.json"), private)


def serve() -> NoReturn:
    """Be one judge, on the standard streams."""
    requests, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    sys.stdout = sys.stderr
    with _answering(replies):
        brief, _ = protocol.receive(requests, Brief)
        with brief.judge() as judge:
            _prepare(judge)
            _grade_each(judge, brief, requests, replies)
    os._exit(0)


def serve_forks() -> NoReturn:
    """Fork a judge for each pair of pipes that comes over the standard input, a socket. They share most memory."""
    control, judge, forks = socket.socket(fileno=0), None, []
    sys.stdout = sys.stderr
    with contextlib.ExitStack() as cleanup:
        while pipes := socket.recv_fds(control, 1, 2)[1]:
            requests, replies = open(pipes[0], "rb"), open(pipes[1], "wb")  # noqa: SIM115
            with _answering(replies), requests:
                brief, _ = protocol.receive(requests, Brief)
                if judge is None:
                    judge = cleanup.enter_context(brief.judge())
                    _prepare(judge)
                pid = os.fork()
                if pid == 0:
                    _be_a_fork(control, judge, brief, requests, replies)
                forks.append(pid)
        for pid in forks:  # their workers' folders would go with this judge
            os.waitpid(pid, 0)
    os._exit(0)


def _be_a_fork(control: socket.socket, judge: Judge, brief: Brief, requests: IO[bytes], replies: IO[bytes]) -> NoReturn:
    try:
        control.close()
        with _answering(replies):
            judge.branch()
            _grade_each(judge, brief, requests, replies)
    finally:
        os._exit(0)


@contextlib.contextmanager
def _answering(replies: IO[bytes]) -> Iterator[None]:
    """A refusal is sent in place of a result. It is no error if the batch has gone."""
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError, EOFError), replies:
        try:
            yield
        except Refusal as refusal:
            protocol.send(replies, str(refusal))


def _prepare(judge: Judge) -> None:
    with contextlib.suppress(Exception):  # it will happen again with the first hand-in, whose result then says so
        judge.prepare()


def _grade_each(judge: Judge, brief: Brief, requests: IO[bytes], replies: IO[bytes]) -> None:
    with storage.own_temporary_files():
        for gathered in _arriving(requests, judge):
            protocol.send(replies, _result(judge, gathered, Options(rules_only=brief.rules_only, jobs=1)))
            gc.collect()  # a sitting is full of cycles, and Python would let a dozen of them pile up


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
