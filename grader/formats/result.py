"""The result record, which feeds the terminal, every platform and every report."""

from typing import Literal

from msgspec import Struct

from grader.formats.points import Points, added, in_words, out_of, tidy
from grader.formats.runtime import LimitId
from grader.formats.written import Answer, Passage
from grader.text import listed

Status = Literal["passed", "failed", "not_started", "blocked", "skipped", "timed_out", "grader_error", "unmarked"]
ONLY_HIDDEN_TESTS = "all its tests are hidden"
_MOST_TESTS_SHOWN = 5


class Check(Struct):
    title: str
    status: Status
    hidden: bool = False
    mistake: str | None = None
    hint: str = ""  # the sentence that goes with the mistake, and any advice
    message: str = ""  # inputs, values, traceback and prints; always empty for a hidden check
    file: str | None = None
    line: int | None = None
    limit: LimitId | None = None  # the grader's own limit that stopped the code, if one did
    points: Points | None = None  # what it is worth, if it is one of a master's own tests

    @property
    def complaint(self) -> str:
        if self.points is not None:
            return f"Failed: {self.title}"
        return f"Not met{' on hidden inputs' * self.hidden}: {self.title}"


class TaskResult(Struct):
    id: str
    status: Status
    score: Points | None  # None after a grader error, and for a written answer, which a person marks
    max_score: Points
    mistake: str | None = None
    checks: list[Check] = []
    message: str = ""  # one line, where the status alone does not say enough
    file: str | None = None
    cell: int | None = None
    line: int | None = None
    mean_return: float | None = None
    greedy_return: float | None = None
    threshold: float | None = None
    attempts: int = 0
    trained: float = 1  # the share of the training that was run before the threshold was reached
    curve: list[float] = []  # the mean return of each fiftieth of the training episodes
    written: Answer | None = None  # only for a written question
    code_digest: str = ""  # for any other task, of the student's code that it rests on
    unread: str = ""  # for an agent that passed by its learning alone, why its updates could not all be read

    @property
    def place(self) -> str:
        if self.file is None:
            return ""
        if self.line is None:
            return self.file
        return f"{self.file}, cell {self.cell}, line {self.line}" if self.cell else f"{self.file}:{self.line}"

    @property
    def is_unplaced(self) -> bool:
        """Whether it is a written question with no answer in its place, which may have one elsewhere in the hand-in."""
        return self.status == "unmarked" and self.written is not None and self.written.is_empty

    @property
    def went_wrong(self) -> bool:
        """Whether there is more to tell than its status."""
        return self.status in ("failed", "timed_out") or (self.status == "grader_error" and bool(self.checks))

    @property
    def measured(self) -> str:
        if self.mean_return is None:
            return ""
        # It earns nothing, and beside a pass it would read as a failure.
        says_nothing = self.status == "passed" or self.greedy_return in (None, self.mean_return)
        greedy = "" if says_nothing else f"; greedy {self.greedy_return:+.2f}"
        early = f" after {self.trained:.0%} of the training" if self.trained < 1 else ""
        return f"return {self.mean_return:+.2f}{early} (needs {self.threshold:+.2f}{greedy})"

    @property
    def remark(self) -> str:
        """The few words that follow its score in a table."""
        if self.status in ("blocked", "skipped"):
            return self.message
        if self.written is not None:
            state = "empty" if self.written.is_empty else "answered, for a person to mark"
            state = "not found, so a person will look for it" if self.is_unplaced else state
            return f"{self.place}  ({state})".lstrip()
        if self.status == "not_started":
            return self.place + ("" if self.max_score else "  (bring it from the earlier assignment)")
        return self.measured or self.mistake or ""

    @property
    def limits(self) -> list[LimitId]:
        """Those of the grader's that cost it points."""
        return list(dict.fromkeys(check.limit for check in self.shortfalls() if check.limit))

    def failures_on_hidden_inputs_alone(self) -> list[Check]:
        """The hidden checks that failed, where the student's own check shows no such failure."""
        failed = [check for check in self.checks if check.status in ("failed", "timed_out")]
        seen = {check.title for check in failed if not check.hidden}
        public = [check for check in self.checks if not check.hidden]
        if not public or public[0].status != "passed":
            return []
        return [check for check in failed if check.hidden and check.title not in seen and check.points is None]

    def shortfalls(self) -> list[Check]:
        """The failed checks worth reading: the first, and each later one that tells of another fault."""
        shown: list[Check] = []
        unseen = self.failures_on_hidden_inputs_alone()[:1]
        for check in sorted(self.checks, key=lambda check: check.hidden):
            is_new = check.mistake and check.mistake not in [other.mistake for other in shown]
            is_new = is_new or bool(check.points and len(shown) < _MOST_TESTS_SHOWN)
            if check.status != "passed" and (not shown or is_new or check in unseen):
                shown.append(check)
        return shown

    def feedback(self) -> str:
        """All that a student should read about this task, as plain text."""
        parts = [self.message, self.measured]
        for check in self.shortfalls():
            parts += [check.complaint, check.hint, check.message]
        return "\n\n".join(filter(None, parts))


class File(Struct):
    path: str
    sha256: str


class Result(Struct, kw_only=True):
    format: int = 1
    assignment: str
    score: Points | None  # None after a grader error; it has nothing for written answers
    max_score: Points
    isolation: str = "none"
    protections: list[str] = []
    tasks: list[TaskResult]
    files: list[File] = []
    problems: list[str] = []  # what may have cost points, and needs a person
    warnings: list[str] = []
    hidden_points: Points = 0  # the points that hidden checks, not run here, will decide
    deferred_points: Points = 0  # those of trainings that wait here for rules which the autograder has of its own
    leaderboard: dict[str, float] = {}
    release: str = ""  # of the assignment that graded it
    handout_release: str = ""  # the one that the hand-in began from, if its files say
    graded_from: str = ""  # in a batch, a digest of the hand-in and of all that judged it
    loose: list[Passage] = []  # writing that belongs to no question

    @property
    def passed(self) -> bool:
        return all(task.status in ("passed", "skipped", "unmarked") and not task.is_unplaced for task in self.tasks)

    @property
    def unmarked_points(self) -> Points:
        """What the written answers that wait for a person are worth."""
        return added(task.max_score for task in self.tasks if task.status == "unmarked")

    @property
    def checked_points(self) -> Points:
        """What the score is out of until a person has marked the written answers."""
        return tidy(self.max_score - self.unmarked_points)

    @property
    def headline(self) -> str:
        if self.score is None:
            return "No grade: the grader failed or did not finish. This is not the student's fault."
        if self.deferred_points:
            return self._headline_with_deferred_points()
        scope = " on the public checks" if self.hidden_points else ""
        text = f"{out_of(self.score, self.checked_points)}{scope}."
        if self.unmarked_points:
            text += (
                f" A person will mark the written answers, for up to {in_words(self.unmarked_points, 'more point')}."
            )
        if empty := [task.id for task in self.tasks if task.written and task.status == "not_started"]:
            text += f" Written answers that are empty, and so earn 0: {listed(empty)}."
        if skipped := added(task.max_score for task in self.tasks if task.status == "skipped" and not task.message):
            text += f" Reward tasks worth {in_words(skipped)} were not run."
        if self.hidden_points:
            text += f" Hidden checks remain, for {in_words(self.hidden_points)}."
        return text

    def _headline_with_deferred_points(self) -> str:
        decided = tidy(self.checked_points - self.deferred_points)
        return (
            f"{f'{out_of(self.score, decided)} so far' if decided else 'No score here'}. The autograder decides "
            f"{in_words(self.deferred_points)} by training your settings with its own rules. To train here "
            "too, your earlier answers must pass: `grade bring` copies them into this handout."
        )


def total(tasks: list[TaskResult]) -> Points | None:
    if any(task.score is None and task.status != "unmarked" for task in tasks):
        return None
    return added(task.score or 0 for task in tasks)


def unfinished(assignment: str, points: dict[str, Points], why: str = "The grader did not finish this task.") -> Result:
    """The result before grading has ended: no grade, not a zero."""
    tasks = [TaskResult(task, "grader_error", None, worth, message=why) for task, worth in points.items()]
    return Result(assignment=assignment, score=None, max_score=added(points.values()), tasks=tasks)
