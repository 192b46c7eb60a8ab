"""Reads a graded agent's updates as `grade diagnose` does, and adds what that finds to the task's result."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.formats.bundle import WholeAgent
from grader.formats.diagnosis import ALGORITHMS, ASPECTS, Diagnosis, Fault
from grader.formats.episodes import Box, Discrete
from grader.formats.points import added, in_words
from grader.formats.result import Check, TaskResult
from grader.formats.tape import TapeAgent
from grader.judge.agents import demands
from grader.judge.answers import CodeAnswer
from grader.judge.sitting import Sitting
from grader.judge.time_budget import Timesheet
from grader.parts.mistakes import Exploration, Form, Greedy, Replay, Schedule
from grader.text import listed
from grader.values import Array

# A reading sees only the first few updates, so a check that names one of these knows something that it does not.
_BEYOND_A_READING = {mistake.id for part in (Exploration, Schedule, Greedy, Replay, Form) for mistake in part}


def diagnose(
    sitting: Sitting, task: WholeAgent, answer: CodeAnswer, is_continuous: bool, changes: dict[str, Any]
) -> Diagnosis:
    """Whatever goes wrong, the agent is only unread. Its checks then decide, as they do for one in NumPy."""
    if not sitting.bundle.runtime.provides("torch"):
        return Diagnosis(unread=["This assignment does not use torch."])
    settings = demands.settings_to_read_with(task) | changes
    actions = _box(2) if is_continuous else Discrete(3)
    diagnosis = _read(sitting, task, answer, (_box(5), actions), settings)
    if task.algorithm and diagnosis.findings:
        # Here a fault decides the grade, so it must be no accident. Another size changes every number of a tape.
        second = _read(sitting, task, answer, (_box(6), actions), settings)
        if not second.findings:
            doubt = f"One reading found {diagnosis.findings[0].mistake}, and a second found no fault."
            return replace(second, verdict="unread", unread=[doubt])
    return diagnosis


def _read(
    sitting: Sitting, task: WholeAgent, answer: CodeAnswer, spaces: tuple[Box, Box | Discrete], settings: dict[str, Any]
) -> Diagnosis:
    """It is off the hand-in's time budget, since a program that cannot be read must lose nothing by that."""
    from grader.judge import diagnosing  # here, because most agents are right and need none of it

    diagnosis = diagnosing.diagnose(
        lambda: sitting.worker([answer], budget=Timesheet().account()),
        lambda conditions: TapeAgent(task.id, task.probe, settings, *spaces, conditions, task.seconds),
        diagnosing.cells_of(sitting.handin.work),
    )
    if task.algorithm and (unmet := demands.unmet(task, settings, diagnosis)):
        return replace(diagnosis, verdict="faulty", findings=[*diagnosis.findings, *unmet])
    return diagnosis


def _box(size: int) -> Box:
    return Box(Array.of(np.full(size, -1, np.float32)), Array.of(np.full(size, 1, np.float32)))


def explain(outcome: TaskResult, diagnosis: Diagnosis) -> None:
    """Give a failed task each fault with its line. The check that failed keeps its evidence."""
    failed = next(check for check in outcome.checks if check.status == "failed")
    faults = sorted(diagnosis.findings, key=lambda fault: fault.mistake != failed.mistake)
    if faults and failed.mistake not in _BEYOND_A_READING - {faults[0].mistake}:
        first = faults.pop(0)
        says_the_same = failed.message.strip() == first.evidence.strip()
        evidence = failed.message if failed.mistake in (None, first.mistake) and not says_the_same else ""
        failed.mistake, failed.hint, failed.file, failed.line = first.mistake, first.message, first.file, first.line
        failed.message = "" if failed.hidden else "\n\n".join(filter(None, [_evidence(first), evidence]))
        outcome.mistake = first.mistake
        if first.file:
            outcome.file, outcome.cell, outcome.line = first.file, first.cell, first.line
    after = outcome.checks.index(failed) + 1
    outcome.checks[after:after] = [_as_check(fault) for fault in faults]
    if warnings := [text for text in diagnosis.warnings if text.startswith("torch warns")]:
        failed.message = "\n\n".join(filter(None, [failed.message, *([] if failed.hidden else warnings)]))


def _as_check(fault: Fault) -> Check:
    title = f"Its updates are free of faults in {ASPECTS[fault.aspect]}."
    return Check(title, "failed", False, fault.mistake, fault.message, _evidence(fault), fault.file, fault.line)


def _evidence(fault: Fault) -> str:
    return "\n\n".join(filter(None, [fault.place and f"{fault.place}:\n    {fault.code}", fault.evidence]))


def give_points_by_aspect(outcome: TaskResult, task: WholeAgent, diagnosis: Diagnosis) -> None:
    """For an agent that has failed. Only a fault that was found can show that the others are not to blame."""
    if not (task.aspects and diagnosis.findings):
        return
    if other := demands.other_algorithm(task, diagnosis):
        outcome.message = f"It keeps no points by aspect, since its updates are those of {ALGORITHMS[other]}."
        return
    sound = set(diagnosis.checked) - {fault.aspect for fault in diagnosis.findings}
    kept = {aspect: points for aspect, points in task.aspects.items() if aspect in sound}
    outcome.score = added(kept.values())
    if kept:
        shares = listed(f"{ASPECTS[aspect]} ({in_words(points)})" for aspect, points in kept.items())
        outcome.message = f"It keeps the points of the aspects that were checked and are sound: {shares}."
