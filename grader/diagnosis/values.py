"""Reads each critic's targets, and checks how a dueling network makes its values."""

from dataclasses import dataclass, field

from grader.diagnosis import futures, traces, windows
from grader.diagnosis.critics import Critic
from grader.diagnosis.fitting import Rows, agree
from grader.diagnosis.futures import Estimate
from grader.diagnosis.program import Program
from grader.diagnosis.steps import Floats
from grader.diagnosis.windows import Window
from grader.parts.mistakes import Axes, DuelingHead, Mistake


@dataclass
class Targets:
    """What the critics are trained towards."""

    windows: list[Window] = field(default_factory=list)
    recursion: traces.Recursion | None = None
    is_monte_carlo: bool = False
    rows: Rows | None = None  # of a critic of states whose targets were read


def read(program: Program, critics: list[Critic], estimates: list[Estimate]) -> Targets:
    targets = Targets()
    for critic in critics:
        rows, is_of_states = critic.rows(program), critic.trained_actions() is None
        if not critic.is_readable or not len(rows):
            is_read = False
        elif is_of_states:
            is_read = _read_of_states(program, rows, estimates, targets)
            targets.rows = rows if is_read else None
        else:
            is_read = _read_of_actions(program, critic, critics, rows, targets)
        if not is_read and not blame_a_broadcast(program, {each.call.rows for each in critic.predictions}):
            place = program.report.in_words(critic.place)
            program.report.unread(f"The targets of a critic{place} fit no rule that is known, right or wrong.")
        _check_dueling(program, critic)
    return targets


def _read_of_states(program: Program, rows: Rows, estimates: list[Estimate], targets: Targets) -> bool:
    found = traces.find(program, rows, estimates, is_advantage=False)
    if found is None and (window := windows.find(program, rows, futures.of_states(estimates))):
        windows.judge(window)
        targets.windows.append(window)
        return True
    if found := found or traces.find(program, rows, estimates, is_advantage=False, with_rivals=True):
        targets.recursion, targets.is_monte_carlo = found, traces.judge(found, estimates)
    return found is not None


def _read_of_actions(program: Program, critic: Critic, critics: list[Critic], rows: Rows, targets: Targets) -> bool:
    is_discrete = critic.call.actions is None
    valuations = futures.of_discrete_actions(program, critic) if is_discrete else futures.of_continuous_actions(program, critics)
    if window := windows.find(program, rows, valuations):
        windows.judge(window, is_shifted=bool(critic.shift))
        targets.windows.append(window)
    return window is not None


def blame_a_broadcast(program: Program, sizes: set[int]) -> bool:
    """For numbers that fit no rule: whether a column of the batch met a row of it, which mixes all its steps."""
    for broadcast in program.tape.broadcasts:
        if broadcast.rows in sizes and broadcast.time < program.backward_time[-1]:
            detail = f"A tensor of shape [{broadcast.rows}, 1] meets one of shape [{broadcast.rows}] here."
            program.report.fault("targets", Axes.BROADCAST, broadcast.place, detail)
            return True
    return False


def _check_dueling(program: Program, critic: Critic) -> None:
    call = max((each.call for each in critic.predictions), key=lambda each: each.rows)
    parts = sorted((each for each in program.calls.behind(call.node) if each.is_part), key=lambda each: each.outputs.size)
    if len(parts) != 2 or parts[0].outputs.shape[1] != 1:
        return
    value, advantages = (part.outputs for part in parts)
    right = value + advantages - advantages.mean(axis=1, keepdims=True)
    program.report.choice("a dueling network")
    centres: list[tuple[Mistake | None, Floats | float]] = [
        (None, advantages.mean(axis=1, keepdims=True)),
        (None, advantages.max(axis=1, keepdims=True)),
        (DuelingHead.NO_CENTRING, 0.0),
        (DuelingHead.MEAN_OVER_EVERYTHING, advantages.mean()),
        (DuelingHead.MEAN_OVER_BATCH, advantages.mean(axis=0)),
        (DuelingHead.ROW_SUM_FOR_MEAN, advantages.sum(axis=1, keepdims=True)),
        (DuelingHead.TERM_SIGN_FLIPPED, -advantages.mean(axis=1, keepdims=True)),
        (Axes.MAX_OVER_EVERYTHING, advantages.max()),
    ]
    for mistake, centre in centres:
        if agree(call.outputs, value + advantages - centre).all():
            if mistake:
                rows = {"V": value[:, 0], "A of action 0": advantages[:, 0], "yours": call.outputs[:, 0], "right": right[:, 0]}
                program.report.fault("targets", mistake, program.graph[program.graph[call.node].parents[0]].place, rows=rows)
            return
