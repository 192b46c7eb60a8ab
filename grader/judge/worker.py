"""The judge's end of one worker. Whatever arrives from it is treated as the student's doing."""

import contextlib
import signal
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import psutil

from grader.errors import GraderFault
from grader.formats import protocol
from grader.formats.episodes import EnvReset, EnvStep, Refused, Stepped
from grader.formats.protocol import MAX_REPLY, Needed, Observed, Printed, Progress, Raised, Reply, Request
from grader.formats.runtime import LimitId
from grader.sandbox.launcher import Launcher
from grader.sandbox.limits import SCRATCH_BYTES, SCRATCH_FILES, THREADS
from grader.sandbox.processes import Process
from grader.sandbox.watchdog import Budget, Watchdog
from grader.text import printable
from grader.values import Observation

OnMessage = Callable[[Reply], None]  # hears what a worker says before it answers
OnCall = Callable[[EnvReset | EnvStep], Stepped | Refused]  # answers the calls that an agent makes of its `env`

_CALL_SECONDS = 0.002  # how long a call may wait on a busy machine before the judge gets to it
_MAX_MESSAGES = 100_000  # for one request
_MAX_REPLIES = 16 * MAX_REPLY  # bytes in all the answers to one request
# Waking up for each of many quick answers costs more than the answers do, so they are left to gather in the pipe.
_AT_A_TIME, _PAUSE = 16, 0.002
_EXCESSES = {
    "time": "Your code was still running after {seconds:g} s, and was stopped.",
    "total_time": "The time that a whole hand-in may take was used up before this could finish.",
    "memory": "Your code used more than {memory} MB of memory, and was stopped.",
    "threads": f"Your code started more than {THREADS} threads, and was stopped.",
    "disk": f"Your code wrote more than {SCRATCH_BYTES >> 20} MB or {SCRATCH_FILES:,} files, and was stopped.",
}
_KILLED = -9


@dataclass
class Outcome:
    """What came of one request: an observation, an exception, or the end of the worker."""

    observation: Observation | None = None
    raised: Raised | None = None
    ended: str = ""  # a sentence of ours, with nothing of the student's in it
    limit: LimitId | None = None  # that stopped the code
    prints: str = ""

    @property
    def timed_out(self) -> bool:
        return bool(self.ended) and self.limit in ("time", "total_time")


class Stopped(Exception):
    """The worker raised, ended, or answered with nonsense."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class Worker:
    def __init__(self, process: Process, watchdog: Watchdog) -> None:
        self._process = process
        self._watchdog = watchdog
        self._end: Outcome | None = None
        self.seconds_used = 0.0  # of its own time, over all requests
        self.needed: set[str] = set()  # the packages that its code would have needed, on its own word
        self._room = _MAX_REPLIES
        self.largest_reply = MAX_REPLY  # bytes in one answer, with the messages before it
        self._on_call: OnCall = _refuse

    def charge_to(self, budget: Budget) -> None:
        self._watchdog.budget = budget

    def ask(self, request: Request, seconds: float, on_message: OnMessage | None = None) -> Outcome:
        """Once the worker has ended, every request gets that same ending."""
        return self.ask_each(request, 1, seconds, seconds, on_message)[0]

    def ask_as_host(self, request: Request, seconds: float, on_call: OnCall) -> Outcome:
        """Like `ask`, for a request during which the worker steps a world of the judge's."""
        self._on_call = on_call
        try:
            return self.ask(request, seconds)
        finally:
            self._on_call = _refuse

    def ask_each(
        self, request: Request, count: int, seconds: float, in_all: float, on_message: OnMessage | None = None
    ) -> list[Outcome]:
        """For a request that gets `count` answers, each within `seconds`. The list stops where the worker ended."""
        if self._end:
            return [self._end]
        outcomes: list[Outcome] = []
        left, self._room = in_all, _MAX_REPLIES
        while len(outcomes) < count and not self._end:
            if len(outcomes) % _AT_A_TIME == 1 and count - len(outcomes) >= _AT_A_TIME:
                time.sleep(_PAUSE)
            allowed = min(seconds, left)
            self._watchdog.allow(allowed)
            outcome = self._next(None if outcomes else request, seconds, on_message)
            if self._watchdog.excess == "time" and allowed < seconds and count > 1:
                outcome.ended = f"Your code had taken {in_all:g} s over {len(outcomes)} cases, and was stopped."
            left -= allowed - self._watchdog.seconds_left()
            outcomes.append(outcome)
        self._watchdog.allow(None)
        self.seconds_used += in_all - left
        return outcomes

    def _next(self, request: Request | None, seconds: float, on_message: OnMessage | None) -> Outcome:
        outcome = Outcome()
        try:
            if request:
                protocol.send(self._process.requests, request)
            self._listen(outcome, on_message)
        except ValueError:
            outcome.ended = "Your code wrote on the grader's own channel, and was stopped."
        except (OSError, EOFError):
            outcome.ended, outcome.limit = self._why_it_ended(seconds)
        except BaseException:
            self._watchdog.allow(None)
            raise
        if self._room < 0:
            outcome = Outcome(ended="Your code returned far more numbers than the task asks for, and was stopped.")
        outcome.prints = outcome.prints and printable(outcome.prints, 2100)
        if outcome.ended:
            self._end = outcome
        return outcome

    def require(
        self, request: Request, seconds: float, on_message: OnMessage | None = None, spent: float = 0
    ) -> Observation:
        """Like `ask`, but anything other than an observation raises Stopped.

        If the request goes on with earlier work, `spent` is how many of the seconds that has used.
        """
        (outcome,) = self.ask_each(request, 1, seconds, seconds - spent, on_message)
        if outcome.observation is None:
            raise Stopped(outcome)
        return outcome.observation

    def memory_growth(self) -> int:
        return self._watchdog.growth()

    def _listen(self, outcome: Outcome, on_message: OnMessage | None) -> None:
        room = self.largest_reply
        for _ in range(_MAX_MESSAGES):
            reply, size = protocol.receive(self._process.replies, Reply, room)
            # The calls that the world accepts have a limit of their own, the budget of steps.
            while isinstance(reply, EnvReset | EnvStep) and self._answer(reply):
                reply, size = protocol.receive(self._process.replies, Reply, room)
            room -= size
            if isinstance(reply, Observed):
                self._room -= size
                outcome.observation = reply.observation
                return
            if isinstance(reply, Raised):
                outcome.raised, outcome.limit = reply, reply.limit
                if reply.limit == "memory":  # what it holds would fail every later case too
                    outcome.ended = self._words_for("memory")
                return
            if isinstance(reply, Printed):
                outcome.prints = (outcome.prints + reply.text)[:3000]
            elif isinstance(reply, Needed):
                self.needed.add(reply.package)
            elif on_message:
                on_message(reply)
        raise ValueError("too many messages")

    def _answer(self, call: EnvReset | EnvStep) -> bool:
        """Returns whether the world accepted the call."""
        began = time.perf_counter()
        answer = self._on_call(call)
        self._watchdog.excuse(time.perf_counter() - began + _CALL_SECONDS)
        protocol.send(self._process.requests, answer)
        return isinstance(answer, Stepped)

    def _why_it_ended(self, seconds: float) -> tuple[str, LimitId | None]:
        watchdog = self._watchdog
        watchdog.stop()
        by_itself = not watchdog.excess and watchdog.has_ended_by_itself()
        excess, code = watchdog.excess, self._process.exit_code()
        if excess == "machine":
            raise GraderFault("The machine was too busy to run the code. Try again when it is less loaded.")
        if excess:
            return self._words_for(excess, seconds), excess
        if by_itself and code == _KILLED:  # by the system, which does that when it has no memory left
            if watchdog.last_growth < watchdog.memory_mb * 2**20 / 2:
                raise GraderFault("The code was killed from outside. The machine may have run out of memory.")
            return "Your code used all the memory that this machine had left, and was stopped.", "memory"
        crashes = {-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGILL, -signal.SIGFPE}
        return f"Your code {'crashed' if code in crashes else 'ended the program'} instead of returning.", None

    def _words_for(self, excess: str, seconds: float = 0) -> str:
        return _EXCESSES[excess].format(seconds=seconds, memory=self._watchdog.memory_mb)


def _refuse(call: EnvReset | EnvStep) -> Refused:
    return Refused("The training is over, so its environment cannot be used any more.")


def progress_to(on_progress: Callable[[float], None]) -> OnMessage:
    def on_message(reply: Reply) -> None:
        if isinstance(reply, Progress):
            on_progress(reply.fraction)

    return on_message


@contextlib.contextmanager
def fresh_worker(launcher: Launcher, budget: Budget) -> Iterator[Worker]:
    with launcher.process() as process:
        try:
            protocol.receive(process.replies, Observed, MAX_REPLY)  # its greeting, before any student's code
            watchdog = Watchdog(process, budget, launcher.runtime.memory_mb)
        except (EOFError, ValueError, psutil.Error):
            raise launcher.fault() from None
        try:
            yield Worker(process, watchdog)
        finally:
            watchdog.stop()
