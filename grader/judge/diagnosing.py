"""Has a worker tape a training program, and reads the tape. A program that one run cannot read may get another."""

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager

from msgspec.structs import replace

from grader.diagnosis.reading import read
from grader.formats.diagnosis import Diagnosis
from grader.formats.programs import Cell, Work
from grader.formats.protocol import Reply
from grader.formats.tape import MAX_TAPE, Conditions, Tape, TapeAgent, Taped, TapeScript
from grader.judge.worker import Stopped, Worker
from grader.parts.mistakes import Credit, EpisodeEnd, TargetNetwork
from grader.taped_source import Source

_GRACE = 5  # seconds beyond the worker's own limit, at which it says where the program was
_FEW_PASSES = 12
_STEPS_FOR_A_PASS = 200  # a PPO that takes more has stopped its epochs early
_AT_TRUNCATION = (
    EpisodeEnd.TRUNCATION_AS_TERMINATION,
    EpisodeEnd.FUTURE_OF_THE_NEXT_EPISODE,
    Credit.RUNS_PAST_TRUNCATION,
)


def cells_of(work: Work) -> dict[str, Cell]:
    """By their labels. In a cell that writes a file, the magic itself is line 1."""
    return {
        cell.label: replace(cell, source="\n" + cell.source) if document.writer else cell
        for document in work.documents
        for cell in document.cells
    }


def diagnose(
    new_worker: Callable[[], AbstractContextManager[Worker]],
    request_for: Callable[[Conditions], TapeScript | TapeAgent],
    cells: Mapping[str, Cell],
) -> Diagnosis:
    """A tape is the program's own word, and may hold anything. Whatever goes wrong, the program is only unread."""
    try:
        return _diagnose(new_worker, request_for, cells)
    except Stopped:
        return Diagnosis(unread=["It could not be loaded."])
    except Exception as error:
        if os.environ.get("RLGRADE_TRACEBACK"):
            raise
        return Diagnosis(unread=[f"The grader failed while reading it ({type(error).__name__})."])


def _diagnose(
    new_worker: Callable[[], AbstractContextManager[Worker]],
    request_for: Callable[[Conditions], TapeScript | TapeAgent],
    cells: Mapping[str, Cell],
) -> Diagnosis:
    def run(conditions: Conditions) -> tuple[Tape | None, Diagnosis]:
        with new_worker() as worker:
            tape = _tape(worker, request_for(conditions))
        return (None, Diagnosis(unread=[tape])) if isinstance(tape, str) else (tape, read(tape, cells))

    tape, diagnosis = run(Conditions())
    if tape and (conditions := _worth_trying(tape, diagnosis, cells)):
        second_tape, second = run(conditions)
        if _may_hide_its_rollouts(tape, diagnosis):
            return second if second.algorithm == "a2c" and second.verdict != "unread" else diagnosis
        is_better = second_tape and (second.verdict != "unread" or _is_fuller(second_tape, tape))
        if is_better or conditions.choices or conditions.timely:
            return second
    return diagnosis


def _is_fuller(tape: Tape, other: Tape) -> bool:
    return len(tape.backwards) > len(other.backwards)


def _worth_trying(tape: Tape, diagnosis: Diagnosis, cells: Mapping[str, Cell]) -> Conditions | None:
    if choices := _few_choices(tape):
        return Conditions(choices=choices)
    if _may_hide_its_rollouts(tape, diagnosis):
        return Conditions(long_episodes=True)
    if diagnosis.verdict == "faulty":
        return Conditions(timely=True) if _may_be_due_to_short_episodes(tape, diagnosis, cells) else None
    if tape.ending == "raised" and tape.resets:
        return Conditions(lifelike=True, timely=True)
    if tape.ending == "finished" and tape.steps and (diagnosis.unread or len(tape.backwards) < _FEW_PASSES):
        return Conditions(long_episodes=True)
    if diagnosis.algorithm in ("ppo", "a2c") and len(tape.backwards) < len(tape.steps) / _STEPS_FOR_A_PASS:
        return Conditions(steady=True) if diagnosis.unread or "clip" not in diagnosis.settings else None
    return None


def _may_hide_its_rollouts(tape: Tape, diagnosis: Diagnosis) -> bool:
    """An A2C whose rollouts are longer than the episodes looks like a REINFORCE with a baseline."""
    has_a_critic = "V(s)" in str(diagnosis.settings.get("advantage"))
    return diagnosis.algorithm == "reinforce" and has_a_critic and tape.ending != "raised"


def _may_be_due_to_short_episodes(tape: Tape, diagnosis: Diagnosis, cells: Mapping[str, Cell]) -> bool:
    """A right program may tell a truncation by counting steps, or copy its target network once in an episode."""
    found = {fault.mistake for fault in diagnosis.findings}
    if not (limit := tape.worlds[0].time_limit):
        return False
    if TargetNetwork.NO_TARGET_NETWORK.id in found and 0 < len(tape.changes) <= len(tape.resets):
        return True
    is_at_truncation = any(mistake.id in found for mistake in _AT_TRUNCATION)
    return is_at_truncation and Source(tape, {label: cell.source for label, cell in cells.items()}).counts_to(limit)


def _few_choices(tape: Tape) -> tuple[tuple[float, ...], ...]:
    """The actions of a program that picks among a few points of a Box, as a DQN on Pendulum does."""
    if not (tape.steps and tape.backwards) or tape.worlds[0].action_count:
        return ()
    actions = {tuple(step.action) for step in tape.steps}
    has_an_output_for_each = any(weight.shape[:1] == (len(actions),) for weight in tape.weights)
    return tuple(sorted(actions)) if 1 < len(actions) < len(tape.steps) / 4 and has_an_output_for_each else ()


def _tape(worker: Worker, request: TapeScript | TapeAgent) -> Tape | str:
    """The tape, or why there is none."""
    tapes: list[Tape] = []

    def hear(reply: Reply) -> None:
        if isinstance(reply, Taped):
            tapes.append(reply.tape)

    worker.largest_reply = MAX_TAPE
    outcome = worker.ask(request, request.seconds + _GRACE, hear)
    if tapes:
        return tapes[0]
    return outcome.ended or f"It could not be started: {outcome.raised.traceback if outcome.raised else 'no tape came'}"
