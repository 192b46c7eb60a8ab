"""What is the same for every task of a master."""

from typing import TypeVar

from grader.formats import result
from grader.formats.bundle import BundledTask
from grader.formats.homework import Homework
from grader.judge.examination import Examination, Shortfall
from grader.judge.homework.copies import Copies, Copy
from grader.judge.homework.walking import Visit
from grader.judge.rules import explanation
from grader.judge.rules.slips import of_exception
from grader.judge.worker import Outcome
from grader.text import listed, one_line

T = TypeVar("T", bound=BundledTask)


class HomeworkExamination(Examination[T]):
    blamed: Copy | None = None  # the copy that failed

    @property
    def homework(self) -> Homework:
        assert self.sitting.bundle.homework
        return self.sitting.bundle.homework

    @property
    def holes(self) -> list[str]:
        """Those that the task is about, the nearest first."""
        raise NotImplementedError

    @property
    def copies(self) -> list[Copy]:
        """Those that count. Raises the Shortfall of a hand-in that has none."""
        __tracebackhide__ = True
        if found := self.examinations.shared(Copies).answering(self.holes):
            return found
        raise Shortfall(self._nothing_found, "not_started")

    @property
    def _nothing_found(self) -> str:
        wanted = self.homework.notebook or listed(sorted({hole.file for hole in self.homework.holes}))
        return f"The hand-in has no copy of {wanted}. Hand that in; `grade submit` packs it."

    def code_digest(self) -> str:
        return self.examinations.shared(Copies).code_digest

    def conclude(self, outcome: result.TaskResult, whole: result.Result) -> None:
        every = self.examinations.shared(Copies)
        whole.files = sorted({file.path: file for file in [*whole.files, *every.files]}.values(), key=lambda f: f.path)
        if not every.all:
            whole.problems = whole.problems or [self._nothing_found]
            return
        copies = every.answering(self.holes)
        copy = self.blamed or copies[0]
        if place := next((copy.places[hole] for hole in self.holes if hole in copy.places), None):
            outcome.file, outcome.cell, outcome.line = copy.path_of(place), place.cell, place.line
        if len(copies) > 1:
            files = listed(sorted({one_line(each.name) for each in copies}))
            note = f"There are different copies of the homework in {files}, and the lowest score counts. Keep only one."
            notes = whole.problems if outcome.went_wrong else whole.warnings
            if note not in notes:
                notes.append(note)


def failure(lead: str, outcome: Outcome, visit: Visit, may_quote: bool) -> Shortfall:
    """For code that raised or was stopped. `lead` says what it was doing."""
    message = with_causes(f"{lead}\n\n{explanation.of_failure(None, outcome)}".strip(), visit)
    name = None if visit.lacks or visit.needed else of_exception(outcome.raised)
    return Shortfall.after(outcome, message if may_quote else "", name, may_quote)


def with_causes(message: str, visit: Visit) -> str:
    """Add what was missing from the program, which may be why it went wrong."""
    causes = [f"This may depend on a statement that did not run:\n{why}" for why in visit.lacks]
    if visit.needed:
        packages = one_line(listed(sorted(visit.needed)))
        causes.append(f"Your code uses {packages}, which the autograder does not provide, so those calls did nothing.")
    return "\n\n".join([message, *causes])
