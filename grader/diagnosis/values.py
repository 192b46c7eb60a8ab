"""Reads each critic's targets, and checks how a dueling network makes its values."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from grader.diagnosis import futures, soft_values, storage, trace_faults, traces, window_faults, windows
from grader.diagnosis.calls import NetworkCall
from grader.diagnosis.critics import Critic
from grader.diagnosis.fitting import Rows, agree
from grader.diagnosis.futures import Estimate, Valuation
from grader.diagnosis.graph import floats
from grader.diagnosis.program import TapedRun
from grader.diagnosis.steps import Floats
from grader.diagnosis.windows import Window
from grader.formats.tape import MOST_NUMBERS, Broadcast
from grader.parts.mistakes import Axes, DuelingHead, Loss, Mistake, Optimiser


@dataclass
class Targets:
    """What the critics are trained towards."""

    windows: list[Window] = field(default_factory=list)
    recursion: traces.Recursion | None = None
    is_monte_carlo: bool = False
    rows: Rows | None = None  # of a critic of states whose targets were read


def read(
    program: TapedRun, critics: list[Critic], estimates: list[Estimate], soft_policy: NetworkCall | None
) -> Targets:
    """`soft_policy` is a call of the actor, in a SAC for discrete actions."""
    targets = Targets()
    for critic in critics:
        rows, is_of_states = critic.rows(program), critic.trained_actions() is None
        if not critic.is_readable or not len(rows) or _are_all_alike(critic):
            is_read = False
        elif is_of_states and any(each.call.actions is not None for each in critics):
            is_read = soft_values.read_value_network(program, rows, critics)
        elif is_of_states:
            is_read = not critic.shift and _read_of_states(program, rows, estimates, targets)
            targets.rows = rows if is_read else None
        else:
            valuations = _valuations(program, critic, critics, estimates, soft_policy)
            if window := windows.find(program, rows, valuations):
                window_faults.judge(window, is_shifted=bool(critic.shift))
                targets.windows.append(window)
                if window.length == 1 and not critic.shift:
                    storage.check_that_ends_are_kept(program, critic)
            is_read = window is not None
        if is_read:
            _check_loss(program, critic)
        elif not blame_a_broadcast(program, {each.call.rows for each in critic.predictions}):
            place = program.report.in_words(critic.place)
            program.report.unread(f"The targets of a critic{place} fit no rule that is known, right or wrong.")
        _check_dueling(program, critic)
    return targets


def _are_all_alike(critic: Critic) -> bool:
    """As the targets of a batch are when each row is compared with all of them."""
    known = [each.targets[np.isfinite(each.targets) & each.is_trained] for each in critic.predictions]
    return all(len(targets) > 3 and np.ptp(targets) < 1e-4 for targets in known)


def _read_of_states(program: TapedRun, rows: Rows, estimates: list[Estimate], targets: Targets) -> bool:
    found = traces.find(program, rows, estimates, is_advantage=False)
    if found is None and (window := windows.find(program, rows, futures.of_states(estimates))):
        window_faults.judge(window)
        targets.windows.append(window)
        return True
    if found := found or traces.find(program, rows, estimates, is_advantage=False, with_rivals=True):
        targets.recursion, targets.is_monte_carlo = found, trace_faults.judge(found, estimates)
    return found is not None


def _valuations(
    program: TapedRun, critic: Critic, critics: list[Critic], estimates: list[Estimate], soft_policy: NetworkCall | None
) -> Iterable[Valuation]:
    if soft_policy:
        return soft_values.of_discrete_actions(program, soft_policy, has_twins=len(critics) > 1)
    if critic.call.actions is None:
        return futures.of_discrete_actions(program, critic, has_twins=len(critics) > 1)
    of_actions = [each for each in critics if each.call.actions is not None]
    return [*futures.of_continuous_actions(program, of_actions), *futures.of_states(estimates)]


def _check_loss(program: TapedRun, critic: Critic) -> None:
    first = critic.predictions[0]
    if all(each.is_maximised for each in critic.predictions):
        program.report.fault("objective", Optimiser.GRADIENT_ASCENT, program.tape.backwards[first.backward].place)
    if not all(each.has_one_action for each in critic.predictions):
        program.report.fault("targets", Loss.ACTION_NOT_THE_ONE_TAKEN, storage.place_of_picking(program, critic))


def blame_a_broadcast(program: TapedRun, sizes: set[int]) -> bool:
    """For numbers that fit no rule: whether a column of the batch met a row of it, which mixes all its steps."""
    for broadcast in program.tape.broadcasts:
        if broadcast.rows in sizes and broadcast.time < program.backward_time[-1] and _is_in_a_loss(program, broadcast):
            detail = f"A tensor of shape [{broadcast.rows}, 1] meets one of shape [{broadcast.rows}] here."
            program.report.fault("targets", Axes.BROADCAST, broadcast.place, detail)
            return True
    return False


def _is_in_a_loss(program: TapedRun, broadcast: Broadcast) -> bool:
    """A program may make such a table on purpose, as one of discounts, but sums it up before it meets a network."""
    graph, size = program.graph, broadcast.rows**2
    if size > MOST_NUMBERS:
        return True  # the tape has no room for it
    table, column, row = (broadcast.rows, broadcast.rows), (broadcast.rows, 1), (broadcast.rows,)
    for _, backward in program.passes:
        for node, gradient in backward.gradients.items():
            own, given = graph[node].shape, {graph[each].shape for each in graph[node].parents}
            if table == own or table in given or {row, column} <= given - {own}:
                # The mean of a table of sums is only the sum of two means.
                is_a_sum = len(graph[node].parents) < 2 or graph[node].op in ("add", "sub")
                if not is_a_sum or np.ptp(floats(gradient)) > 0:
                    return True
    return False


def _check_dueling(program: TapedRun, critic: Critic) -> None:
    call = max((each.call for each in critic.predictions), key=lambda each: each.rows)
    parts = sorted(
        (each for each in program.calls.behind(call.node) if each.is_part), key=lambda each: each.outputs.size
    )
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
                rows = {
                    "V": value[:, 0],
                    "A of action 0": advantages[:, 0],
                    "yours": call.outputs[:, 0],
                    "right": right[:, 0],
                }
                program.report.fault(
                    "targets", mistake, program.graph[program.graph[call.node].parents[0]].place, rows=rows
                )
            return
