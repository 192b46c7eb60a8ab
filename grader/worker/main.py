"""How worker processes start: forked from a warm one, spawned where there is no fork, or under pdb."""

import contextlib
import gc
import importlib
import os
import random
import signal
import socket
import sys
import tempfile
import traceback
from pathlib import Path
from typing import IO, TYPE_CHECKING, NoReturn

import msgspec

from grader.errors import Refusal
from grader.formats import protocol
from grader.formats.protocol import Fork, Load, Probe, Ready, Reap, Setup
from grader.worker.modules import Modules

if TYPE_CHECKING:
    from grader.sandbox.confinement import Confinement


def _prepare(setup: Setup) -> Modules:
    gc.disable()  # collecting during the imports only slows them down
    modules = Modules(setup.modules)
    for name in [*setup.preload, "grader.worker.serve", "grader.worker.probe", "numpy.random"]:
        importlib.import_module(name)
    # An unseeded default_rng() then follows the seed as well, so that one answer always gets one score.
    vars(sys.modules["numpy.random.bit_generator"])["randbits"] = random.getrandbits
    if torch := sys.modules.get("torch"):
        torch.set_flush_denormal(True)
        if sys.platform == "linux":  # elsewhere the maths libraries may start threads, which a fork loses
            importlib.import_module("grader.worker.tensors").warm_up()
    gc.freeze()
    gc.enable()
    return modules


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


def _work(requests: IO[bytes], replies: IO[bytes], modules: Modules) -> NoReturn:
    from grader.worker.serve import serve

    _silence(2)
    scratch = tempfile.tempdir = os.getcwd()
    os.environ.update(HOME=scratch, USERPROFILE=scratch, TMPDIR=scratch)
    try:
        serve(requests, replies, modules)
    finally:
        os._exit(0)


def spawned() -> None:
    requests, replies = _take_standard_streams()
    _work(requests, replies, _prepare(protocol.receive(requests, Setup)[0]))


def warm() -> None:
    """Import everything once, then fork a fresh worker whenever the judge asks. Its input is a socket."""
    control = socket.socket(fileno=os.dup(0))
    _silence(0, 1)
    requests, replies = control.makefile("rb"), control.makefile("wb")
    setup, _ = protocol.receive(requests, Setup)
    modules = _prepare(setup)
    confinement, ready = None, Ready()
    if setup.closed is not None:
        from grader.sandbox.confinement import establish

        try:
            confinement, ready = establish([Path(path) for path in setup.closed])
        except Refusal as refusal:
            ready = Ready(refusal=str(refusal))
    workers: set[int] = set()
    try:
        protocol.send(replies, ready)
        while True:
            message, pipes, _, _ = socket.recv_fds(control, 65536, 2)
            if not message:
                break
            order = msgspec.msgpack.decode(message, type=Fork | Reap)
            if isinstance(order, Reap):
                workers.remove(order.pid)
                protocol.send(replies, _end(order.pid))
            elif pid := os.fork():
                workers.add(pid)
                for pipe in pipes:
                    os.close(pipe)
                protocol.send(replies, pid)
            else:
                os.close(control.detach())
                _become_worker(order, pipes, modules, confinement)
    finally:
        for pid in workers:
            _end(pid)
    os._exit(0)


def _become_worker(order: Fork, pipes: list[int], modules: Modules, confinement: "Confinement | None") -> NoReturn:
    try:
        os.setsid()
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
        _work(open(pipes[0], "rb"), open(pipes[1], "wb"), modules)  # noqa: SIM115
    finally:
        os._exit(1)


def _end(pid: int) -> int:
    """Kill a worker and whatever it started, and return its exit code."""
    os.kill(pid, signal.SIGKILL)
    with contextlib.suppress(OSError):
        os.killpg(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def debugged() -> None:
    """Run one case, read from the file that the command line names, stopping at the answer's first line."""
    import pdb

    from grader.worker.serve import observe

    setup, load, probe = msgspec.msgpack.decode(Path(sys.argv[-1]).read_bytes(), type=tuple[Setup, Load, Probe])
    modules = _prepare(setup)
    answer = modules.load(load.programs[0])
    debugger = pdb.Pdb(skip=["grader.*", "torch.*", "numpy.*"])
    if isinstance(answer, type):
        debugger.runcall(observe, answer, probe)
    else:
        observe(lambda *arguments: debugger.runcall(answer, *arguments), probe)
