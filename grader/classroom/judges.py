"""Long-lived judge processes, one for each thread of a batch.

A hand-in that brings one down gets a grader error, and the next gets a new judge.
"""

import contextlib
import os
import select
import socket
import subprocess
import threading
from typing import IO, Protocol

from grader.classroom import judge_process
from grader.classroom.judge_process import Brief
from grader.errors import GraderFault, Refusal
from grader.formats import protocol
from grader.formats.result import Result
from grader.handin.files import Gathered
from grader.sandbox.launcher import can_fork
from grader.sandbox.processes import python_command

__all__ = ["Brief", "dismiss", "grade"]


class _JudgeProcess(Protocol):
    requests: IO[bytes]
    replies: IO[bytes]

    def has_ended(self) -> bool: ...

    def stop(self) -> None:
        """Close its input, and wait for its end."""


class _Started:
    """A judge that is a new process: in a container, or where there is no fork."""

    def __init__(self, command: list[str]) -> None:
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        assert self._process.stdin and self._process.stdout
        self.requests, self.replies = self._process.stdin, self._process.stdout

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def stop(self) -> None:
        with contextlib.suppress(OSError), self._process:
            self.requests.close()
            self._process.wait()


class _Parent:
    """The process from which a batch's judges are forked. Once it is retired, it ends with the last of them."""

    def __init__(self) -> None:
        self.control, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                python_command(judge_process.__name__, "serve_forks"),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )

    def is_at_work(self) -> bool:
        return self.control.fileno() >= 0 and self.process.poll() is None

    def retire(self) -> None:
        self.control.close()


class _Forked:
    def __init__(self, parent: _Parent) -> None:
        self._parent = parent
        (their_requests, requests), (replies, their_replies) = os.pipe(), os.pipe()
        with contextlib.suppress(OSError):  # the missing reply reports it
            socket.send_fds(parent.control, [b"."], [their_requests, their_replies])
        os.close(their_requests)
        os.close(their_replies)
        self.requests: IO[bytes] = open(requests, "wb")  # noqa: SIM115
        self.replies: IO[bytes] = open(replies, "rb")  # noqa: SIM115

    def has_ended(self) -> bool:
        """Between two hand-ins, its end is all that there can be to read."""
        poll = select.poll()
        poll.register(self.replies)
        return bool(poll.poll(0))

    def stop(self) -> None:
        """Its parent is retired too, since whatever went wrong with this judge may have come from there."""
        with _lock:
            self._parent.retire()
        with contextlib.suppress(OSError):
            self.requests.close()
        with self.replies:
            self.replies.read()


_judges: dict[tuple[str, int], _JudgeProcess] = {}  # by batch and by the thread that owns it
_parents: dict[str, list[_Parent]] = {}  # by batch; all but the last are retired
_lock = threading.Lock()


def grade(brief: Brief, gathered: Gathered) -> Result:
    """Runs in a thread of the local pool or of a Dask worker. Raises Refusal or GraderFault."""
    key = brief.batch, threading.get_ident()
    if key in _judges and _judges[key].has_ended():
        _stop(key)
    is_new = key not in _judges
    judge = _judges[key] = _new_judge(brief) if is_new else _judges[key]
    try:
        with contextlib.suppress(BrokenPipeError):  # it may have refused the brief, and said why
            for message in [brief, gathered] if is_new else [gathered]:
                protocol.send(judge.requests, message)
        answer: Result | str = protocol.receive(judge.replies, Result | str)[0]
    except (OSError, EOFError, ValueError):
        _stop(key)
        raise GraderFault("The judge's process was lost while it had this hand-in.") from None
    if isinstance(answer, str) or answer.score is None:
        _stop(key)
    if isinstance(answer, str):
        raise Refusal(answer)
    return answer


def _new_judge(brief: Brief) -> _JudgeProcess:
    if brief.command or not can_fork():
        return _Started(brief.command or python_command(judge_process.__name__, "serve"))
    with _lock:
        parents = _parents.setdefault(brief.batch, [])
        if not parents or not parents[-1].is_at_work():
            parents.append(_Parent())
        return _Forked(parents[-1])


def dismiss(batch: str) -> None:
    for key in [key for key in list(_judges) if key[0] == batch]:
        _stop(key)
    for parent in _parents.pop(batch, []):
        parent.retire()
        parent.process.wait()


def _stop(key: tuple[str, int]) -> None:
    if judge := _judges.pop(key, None):
        judge.stop()
