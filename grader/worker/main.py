"""How worker processes start: forked from a warm one, spawned where there is no fork, or under pdb."""

import contextlib
import functools
import io
import os
import socket
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NoReturn

import msgspec

from grader.errors import Refusal
from grader.formats import protocol
from grader.formats.protocol import Fork, Load, Probe, Ready, Setup, Use
from grader.sandbox import audit, huge_pages
from grader.worker import probing, serve
from grader.worker.course_modules import CourseModules
from grader.worker.warm_process import WarmProcess
from grader.worker.warming import prepare

if TYPE_CHECKING:
    from grader.sandbox.confinement import Confinement


def _take_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Move the judge's pipes off the standard streams, where a print would garble them."""
    requests, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    _silence(0, 1)
    return requests, replies


def _silence(*descriptors: int) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in descriptors:
        os.dup2(null, descriptor)
    os.close(null)


def _settle_in_scratch(setup: Setup, audited: bool) -> None:
    scratch = tempfile.tempdir = os.getcwd()
    os.environ.update(HOME=scratch, USERPROFILE=scratch, TMPDIR=scratch)
    if audited:
        audit.guard(Path(scratch), [Path(path) for path in setup.personal])


def _work(requests: IO[bytes], replies: IO[bytes], setup: Setup, course: CourseModules, audited: bool) -> NoReturn:
    _silence(2)
    _settle_in_scratch(setup, audited)
    try:
        serve.serve(requests, replies, course, setup.runtime)
    finally:
        os._exit(0)


def spawned() -> None:
    requests, replies = _take_standard_streams()
    setup, _ = protocol.receive(requests, Setup)
    _work(requests, replies, setup, prepare(setup), audited=setup.guard != "off")


def _confine(setup: Setup) -> "tuple[Confinement | None, Ready]":
    if setup.guard == "off" or (setup.guard == "where possible" and sys.platform != "linux"):
        return None, Ready()
    from grader.sandbox.confinement import establish  # here, because only Linux has what it imports

    is_required = setup.guard == "required"
    try:
        return establish([Path(path) for path in setup.closed], setup.runtime.memory_mb, may_build_a_chroot=is_required)
    except Refusal as refusal:
        return None, Ready(refusal=str(refusal) if is_required else "")


def warm() -> NoReturn:
    """Import everything once, then fork a fresh worker whenever the judge asks. Its input is a socket."""
    control = socket.socket(fileno=os.dup(0))
    _silence(0, 1)
    with control.makefile("rb") as requests:
        setup, _ = protocol.receive(requests, Setup)
    course = prepare(setup)
    confinement, ready = _confine(setup)
    with control.makefile("wb") as replies:
        protocol.send(replies, ready)
    WarmProcess(control, functools.partial(_become_worker, setup, course, confinement)).take_orders()


def _become_worker(
    setup: Setup, course: CourseModules, confinement: "Confinement | None", order: Fork, pipes: list[int]
) -> NoReturn:
    try:
        os.setsid()
        huge_pages.refuse_more()
        os.chdir(order.scratch)
        _silence(0, 1)
        if confinement:
            report = os.dup(2)
            _silence(2)
            try:
                confinement.enter(Path(order.scratch))
            except BaseException:
                os.write(report, traceback.format_exc().encode())
                raise
            os.close(report)
        audited = confinement is None and setup.guard != "off"
        _work(open(pipes[0], "rb"), open(pipes[1], "wb"), setup, course, audited)  # noqa: SIM115
    finally:
        os._exit(1)


def debugged() -> None:
    """Run one case, read from the file that the command line names, stopping at the answer's first line."""
    import pdb  # here, because no other worker needs it

    job = Path(sys.argv[-1]).read_bytes()
    setup, load, use, probe = msgspec.msgpack.decode(job, type=tuple[Setup, Load, Use, Probe])
    handler = serve.Handler(prepare(setup), setup.runtime, send=lambda reply: None)
    _settle_in_scratch(setup, audited=True)
    keyboard, sys.stdin = sys.stdin, io.StringIO()
    with contextlib.redirect_stdout(io.StringIO()):
        handler.handle(load)
        handler.handle(use)
    sys.stdin = keyboard
    os.environ["PYTHONBREAKPOINT"] = ""  # from here on, a breakpoint() in the answer works
    answer = handler.answer_to(probe.task)
    debugger = pdb.Pdb(skip=["grader.*", "torch.*", "numpy.*"])
    is_class = isinstance(answer, type)
    for step in probing.steps(answer if is_class else _stepped(answer, debugger.runcall), probe, ()):
        if is_class:
            debugger.runcall(step)
        else:
            step()


def _stepped(function: Callable[..., Any], run: Callable[..., Any]) -> Callable[..., Any]:
    stepped = functools.partial(run, function)
    vars(stepped)["__code__"] = getattr(function, "__code__", None)  # it shows which arguments are keyword-only
    return stepped
