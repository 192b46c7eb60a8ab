"""What a kind of task has to offer, so that the judge can grade it."""

import builtins
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, Generic, TypeVar

from grader.formats import bundle, result
from grader.formats.runtime import LimitId
from grader.judge.sitting import Sitting
from grader.judge.worker import Outcome

T = TypeVar("T", bound=bundle.BundledTask)


class Shortfall(AssertionError):
    """How a check fails. Any other exception in a check is the grader's fault."""

    title: str | None = None  # in place of the check's own, if the fault has nothing to do with what that tests
    limit: LimitId | None = None  # the grader's own, if that is what stopped the code
    advice: str = ""  # it may be shown of a hidden check, so it holds nothing of a case or of the student's

    def __init__(
        self,
        message: str,
        status: result.Status = "failed",
        name: tuple[str, str] | None = None,
        file: str | None = None,
        line: int | None = None,
    ) -> None:
        """`name` is a mistake's id and its sentence."""
        super().__init__("\n\n".join(filter(None, [name and name[1], message])))
        self.message, self.status, self.name, self.file, self.line = message, status, name, file, line

    @classmethod
    def after(cls, outcome: Outcome, message: str, name: tuple[str, str] | None, may_quote: bool) -> "Shortfall":
        """For what came of a request. Unless it `may_quote`, only the kind of a failure is told."""
        raised = outcome.raised if may_quote else None
        status: result.Status = "timed_out" if outcome.timed_out else "failed"
        shortfall = cls(message, status, name, raised.file if raised else None, raised.line if raised else None)
        shortfall.limit = outcome.limit
        if not may_quote and not outcome.limit:
            shortfall.advice = _kind_of_failure(outcome)
        return shortfall


def _kind_of_failure(outcome: Outcome) -> str:
    """Only Python's own names for exceptions are told, since any other could spell out a hidden input."""
    if outcome.raised:
        known = getattr(builtins, outcome.raised.kind, None)
        is_pythons = isinstance(known, type) and issubclass(known, BaseException)
        return f"It raised {outcome.raised.kind if is_pythons else 'an exception'}."
    return "It crashed, or ended the program." if outcome.ended else ""


class Examination(Generic[T]):
    """One task of one hand-in. The judge calls `begin`, runs the task's checks on `evidence`, then calls `conclude`."""

    trains = False  # whether --rules-only skips it

    def __init__(self, examinations: "Examinations", task: T) -> None:
        self.examinations, self.sitting, self.task = examinations, examinations.sitting, task

    @classmethod
    def checks(cls, task: T) -> str:
        """The source of the task's pytest module. It is empty for a kind that has no checks."""
        raise NotImplementedError

    @classmethod
    def has_hidden_inputs(cls, task: T) -> bool:
        """Whether each check runs a second time, on inputs drawn from the secret."""
        return False

    @classmethod
    def awaits_hidden_checks(cls, task: T) -> bool:
        """Whether its points will be decided by checks that this bundle does not hold."""
        return False

    def begin(self, pool: Executor) -> None:
        """Start slow work in the background. It is called, if at all, once the task's needs have passed."""

    def without_checks(self) -> result.TaskResult | None:
        """The outcome, for a kind that has no checks."""
        return None

    def evidence(self, hidden: bool) -> object:
        """What its checks receive as their fixture."""
        raise NotImplementedError

    def conclude(self, outcome: result.TaskResult, whole: result.Result) -> None:
        """Add this kind's details to the task's outcome, which may also be that it was skipped or blocked."""

    def code_digest(self) -> str:
        """Of the student's code that the task rests on."""
        return self.sitting.answers.code_digest([self.task.id, *self.task.needs])


E = TypeVar("E", bound=Examination[Any])
S = TypeVar("S")


class Examinations:
    """The examination of each task of one sitting. It is made when it is first asked for."""

    def __init__(self, sitting: Sitting, kind_of: Callable[[bundle.BundledTask], type[Examination[Any]]]) -> None:
        self.sitting, self._kind_of = sitting, kind_of
        self._by_task: dict[str, Examination[Any]] = {}
        self._shared: dict[object, Any] = {}

    def __getitem__(self, task_id: str) -> Examination[Any]:
        if task_id not in self._by_task:
            task = self.sitting.bundle.task(task_id)
            self._by_task[task_id] = self._kind_of(task)(self, task)
        return self._by_task[task_id]

    def of(self, task_id: str, kind: type[E]) -> E:
        """For a caller that knows which kind of task it is."""
        examination = self[task_id]
        assert isinstance(examination, kind)
        return examination

    def shared(self, kind: Callable[[Sitting], S]) -> S:
        """The one object of this kind that several tasks draw on."""
        if kind not in self._shared:
            self._shared[kind] = kind(self.sitting)
        made: S = self._shared[kind]
        return made
