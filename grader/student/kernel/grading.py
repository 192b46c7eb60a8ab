"""Grades the saved files as the autograder would, and then whatever the kernel holds that is not the same."""

import copy
import dataclasses
import sys
from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from grader.formats.notebook import DigestAnswer, GlobalDigest
from grader.formats.points import Points, added, out_of, tidy
from grader.formats.programs import Effort
from grader.formats.result import Result, TaskResult, total
from grader.handin.files import Gathered
from grader.judge import Judge, Options
from grader.judge.answers import CodeAnswer
from grader.judge.between_saves import Remembered
from grader.judge.grading import select
from grader.judge.sitting import Sitting
from grader.judge.worker import Stopped
from grader.student.kernel.causes import ABOUT_AN_EDIT, Ahead, Causes, Holding, are_the_same
from grader.student.kernel.cell_names import CellNames
from grader.student.kernel.history import History
from grader.student.kernel.saved import SavedFiles
from grader.student.kernel.transcript import Transcript, transcribe
from grader.student.kernel.unsaved_cells import with_cells_run
from grader.text import listed

Holdings = dict[str, list[Holding]]  # by task

_NOT_COMPARED = (
    "Your saved notebook cannot be seen from here. Before you download it, restart the kernel and run all cells, "
    "so that this score is the one that it earns."
)


@dataclass
class Verdict:
    result: Result
    headline: str
    notes: list[str]  # on how the kernel and the saved files differ
    cell_names: CellNames


class Kernel:
    def __init__(self, judge: Judge, history: History) -> None:
        self.judge, self._history = judge, history
        self._memory = Remembered()
        self._saved_digest = b""
        self._of_the_saved: dict[object, tuple[Result, Holdings]] = {}  # by what was asked, until the next save

    def sit(self) -> tuple[Sitting, CellNames]:
        """The kernel's answers and the saved scripts, for the lab."""
        saved, transcript = SavedFiles(self._history.handout), transcribe(self._history, self.judge.bundle)
        options = Options(live=[transcript.document], memory=self._memory)
        return self.judge.sit(saved.without_notebooks, options), CellNames(saved.notebooks, transcript.origins)

    def grade(self, options: Options) -> Verdict:
        if self.judge.bundle.homework:
            return self._grade_a_master(options)
        tasks = select(self.judge.bundle, options.tasks)
        answered = [task.id for task in tasks if task.id in self.judge.bundle.homes]
        saved, transcript = SavedFiles(self._history.handout), transcribe(self._history, self.judge.bundle)
        is_saved_here = "google.colab" not in sys.modules
        cell_names = CellNames(saved.notebooks if is_saved_here else {}, transcript.origins)
        causes = Causes(self._history, saved, cell_names)
        notes = list(filter(None, map(causes.never_defined, answered)))
        options = dataclasses.replace(options, memory=self._memory)
        live = dataclasses.replace(options, live=[transcript.document])
        if not is_saved_here:
            result = self.judge.grade(saved.without_notebooks, live)
            notes += [*_not_copied(transcript), _NOT_COMPARED, *_leave_out_written(result)]
            _point_at_cells(result, saved, None)
            return Verdict(result, f"In this kernel: {result.headline}", notes, cell_names)

        on_disk, there = self._grade_saved(saved, options, answered)
        here = self._holdings(saved.without_notebooks, live, answered)
        changed = [task for task in answered if not are_the_same(here[task], there[task])]
        in_doubt = tuple(task.id for task in tasks if self._needs_among(task.id, changed))
        _point_at_cells(on_disk, saved, there)
        if not in_doubt:
            return Verdict(on_disk, on_disk.headline, notes, cell_names)

        live.tasks = in_doubt
        live.on_progress = lambda name, fraction: options.on_progress(f"{name}, as this kernel has it", fraction)
        result = _combined(self.judge.grade(saved.without_notebooks, live), on_disk, in_doubt)
        pairs = [pair for pair in zip(result.tasks, on_disk.tasks, strict=True) if _earned(pair[0]) != _earned(pair[1])]
        if transcript.missed and any(ours.status != "passed" for ours in result.tasks if ours.id in in_doubt):
            notes += [*_not_copied(transcript), "So this is the score of your saved files alone. Save first."]
            return Verdict(on_disk, on_disk.headline, notes, cell_names)
        if not pairs:
            return Verdict(result, result.headline, notes, cell_names)
        _point_at_cells(result, saved, there)
        notes += self._differences(pairs, changed, lambda task, ahead: causes.of(task, here[task], there[task], ahead))
        return Verdict(result, _both_scores(result, on_disk), notes, cell_names)

    def _grade_a_master(self, options: Options) -> Verdict:
        saved, is_saved_here = SavedFiles(self._history.handout), "google.colab" not in sys.modules
        ran = [code for code in self._history.cells if code.time > saved.time or not is_saved_here]
        as_run = SavedFiles(self._history.handout, with_cells_run(saved, ran, self.judge.bundle.answer_names))
        cell_names = CellNames(as_run.notebooks, [])
        if not is_saved_here:
            result = self.judge.grade(as_run.gathered, options)
            notes = [_NOT_COMPARED, *_leave_out_written(result)]
            return Verdict(result, f"In this kernel: {result.headline}", notes, cell_names)

        on_disk, _ = self._grade_saved(saved, options, [])
        result = on_disk if as_run.digest == saved.digest else self.judge.grade(as_run.gathered, options)
        pairs = [pair for pair in zip(result.tasks, on_disk.tasks, strict=True) if _earned(pair[0]) != _earned(pair[1])]
        if not pairs:
            return Verdict(result, result.headline, [], cell_names)
        earned = listed(f"{out_of(theirs.score, theirs.max_score)} on {theirs.id}" for _, theirs in pairs)
        behind = [_earned(ours) < _earned(theirs) for ours, theirs in pairs]
        ahead = Ahead.SAVED if all(behind) else Ahead.KERNEL_HERE_ONLY if any(behind) else Ahead.KERNEL
        note = f"The saved files earn {earned}.\nWhat you last ran is not saved. {ABOUT_AN_EDIT[ahead]}"
        return Verdict(result, _both_scores(result, on_disk), [note], cell_names)

    def _needs_among(self, task: str, tasks: list[str]) -> list[str]:
        """Those of these tasks that are this one, or that it needs at any remove."""
        return [each.id for each in select(self.judge.bundle, (task,)) if each.id in tasks]

    def _grade_saved(self, saved: SavedFiles, options: Options, answered: list[str]) -> tuple[Result, Holdings]:
        if saved.digest != self._saved_digest:
            self._saved_digest, self._of_the_saved = saved.digest, {}
        asked = options.tasks, options.rules_only
        if asked not in self._of_the_saved:
            holdings = self._holdings(saved.gathered, options, answered)
            self._of_the_saved[asked] = self.judge.grade(saved.gathered, options), holdings
        result, holdings = self._of_the_saved[asked]
        if result.problems or any(task.status in ("timed_out", "grader_error") for task in result.tasks):
            del self._of_the_saved[asked]  # another try may go otherwise
        return copy.deepcopy(result), holdings

    def _holdings(self, files: Gathered, options: Options, tasks: list[str]) -> Holdings:
        holdings: Holdings = {task: [] for task in tasks}
        with self.judge.sit(files, options) as sitting:
            answers = [answer for task in tasks for answer in sitting.answers.to(task)]
            for entry in sorted({answer.entry for answer in answers}):
                for holding in _holdings_in(sitting, [answer for answer in answers if answer.entry == entry]):
                    holdings[holding.answer.task].append(holding)
        return holdings

    def _differences(
        self,
        pairs: list[tuple[TaskResult, TaskResult]],
        changed: list[str],
        causes_of: Callable[[str, Ahead], list[str]],
    ) -> list[str]:
        """One note for each set of causes, with all the tasks whose score follows from it."""
        differing = [ours.id for ours, _ in pairs if ours.id in changed]
        scores: dict[tuple[str, ...], list[str]] = {}
        behind = [ours.id for ours, theirs in pairs if _earned(ours) < _earned(theirs)]
        otherwise = Ahead.KERNEL_HERE_ONLY if behind else Ahead.KERNEL
        for ours, theirs in pairs:
            ahead = Ahead.SAVED if ours.id in behind else otherwise
            # An answer that scores alike on both sides is a suspect only if no other explains it.
            suspects = self._needs_among(ours.id, differing) or self._needs_among(ours.id, changed)
            causes = tuple(dict.fromkeys(cause for task in suspects for cause in causes_of(task, ahead)))
            scores.setdefault(causes, []).append(f"{out_of(theirs.score, theirs.max_score)} on {theirs.id}")
        return ["\n".join([f"The saved files earn {listed(earned)}.", *causes]) for causes, earned in scores.items()]


def _holdings_in(sitting: Sitting, answers: list[CodeAnswer]) -> list[Holding]:
    """Of answers that one program holds."""
    held: dict[str, dict[str, GlobalDigest]] = {each.task: {} for each in answers if each.binding.effort == Effort.STUB}
    if runnable := [answer for answer in answers if answer.can_run]:
        try:
            with sitting.worker(runnable) as worker:
                for answer in runnable:
                    seen = worker.require(DigestAnswer(answer.task), sitting.bundle.seconds)
                    held[answer.task] = msgspec.json.decode(str(seen.get("held")), type=dict[str, GlobalDigest])
        except (Stopped, msgspec.DecodeError):
            pass  # the rest count as different, and are graded on both sides
    return [Holding(answer, held.get(answer.task)) for answer in answers]


def _both_scores(live: Result, on_disk: Result) -> str:
    score = live.headline if live.score is None else f"{out_of(live.score, live.checked_points)}."
    handed_in = on_disk.headline.replace(". ", ".\n", 1)
    return f"In this kernel: {score}\nYour saved files, which are what you hand in: {handed_in}"


def _earned(task: TaskResult) -> tuple[Points, bool]:
    return -1 if task.score is None else task.score, task.status == "passed"


def _combined(live: Result, on_disk: Result, in_doubt: tuple[str, ...]) -> Result:
    """The saved files' result, with the kernel's outcome for these tasks."""
    ours = {task.id: task for task in live.tasks if task.id in in_doubt}
    tasks = [ours.get(task.id, task) for task in on_disk.tasks]
    # Where the kernel has nothing and the saved answer fails, the failure is what there is to read.
    tasks = [
        theirs if task.status == "not_started" and _earned(task) == _earned(theirs) else task
        for task, theirs in zip(tasks, on_disk.tasks, strict=True)
    ]

    def merged(own: list[str], saved: list[str]) -> list[str]:
        return own + [f"In the saved files: {note}" for note in saved if note not in own]

    is_deferred = any(task.status == "blocked" and task.threshold is not None for task in tasks)
    return msgspec.structs.replace(
        on_disk,
        tasks=tasks,
        score=total(tasks),
        problems=merged(live.problems, on_disk.problems),
        warnings=merged(live.warnings, on_disk.warnings),
        deferred_points=(live.deferred_points or on_disk.deferred_points) if is_deferred else 0,
    )


def _point_at_cells(result: Result, saved: SavedFiles, there: Holdings | None) -> None:
    """A task that is not started is to be written in the notebook, and not in a script."""
    for task in result.tasks:
        if task.status == "not_started" and task.written is None:
            if there is None:
                task.file = task.cell = task.line = None
                continue
            for path in saved.notebooks:
                for number, cell in saved.code_cells(path).items():
                    lines = cell.source.split("\n") if task.id in cell.source else []
                    for line, text in enumerate(lines, start=1):
                        if text.startswith((f"def {task.id}(", f"class {task.id}(", f"class {task.id}:")):
                            task.file, task.cell, task.line = path, number, line


def _not_copied(transcript: Transcript) -> list[str]:
    if not transcript.missed:
        return []
    return [f"What this kernel holds in {listed(transcript.missed)} could not be copied for checking."]


def _leave_out_written(result: Result) -> list[str]:
    """Where the notebook is saved out of sight, nothing true can be said of its written answers. Return a note."""
    written = [task for task in result.tasks if task.written is not None]
    result.tasks = [task for task in result.tasks if task.written is None]
    result.max_score = tidy(result.max_score - added(task.max_score for task in written))
    names = listed(task.id for task in written)
    return [f"Written answers cannot be seen from here either, so check these yourself: {names}."] if written else []
