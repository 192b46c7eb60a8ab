"""The networks that give a target its future: whether they lag behind the online ones, and follow them rightly."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from grader.diagnosis.calls import NetworkCall
from grader.diagnosis.critics import Critic
from grader.diagnosis.graph import floats
from grader.diagnosis.program import TapedRun
from grader.diagnosis.windows import Window
from grader.formats.tape import NOWHERE, WeightChange
from grader.parts.mistakes import Mistake, TargetNetwork, TwoEstimates

_SWAPPED_FROM = 0.7  # a tau above this is taken for 1 - tau


class Blend(NamedTuple):
    """after = kept * before + tau * leader"""

    leader: int
    tau: float
    kept: float


def check(program: TapedRun, critics: list[Critic], windows: list[Window]) -> None:
    calls = [call for window in windows for call in window.calls()]
    if not calls:
        return
    by_head = {call.head: call for call in calls}
    actors = {
        source.head: source
        for call in by_head.values()
        for source in program.calls.behind(call.node)
        if not source.is_part
    }
    trained = {weight for critic in critics for weight in critic.call.own_weights}
    online = [call for call in by_head.values() if not call.own_weights.isdisjoint(trained)]
    if online:
        _check_having_none(program, online[0], is_expected=critics[0].trained_actions() is not None)
    followers = [
        call
        for call in [*by_head.values(), *actors.values()]
        if call not in online and (call in by_head.values() or call.weights.isdisjoint(program.optimised))
    ]
    if followers and not _check_the_leaders(program):
        leaders = [_check_follower(program, call) for call in followers]
        known = [leader for leader in leaders if leader is not None]
        if len(set(known)) < len(known):
            program.report.fault("target_networks", TargetNetwork.FOLLOWS_ANOTHER_NETWORK, _copying_place(program))


def _check_having_none(program: TapedRun, online: NetworkCall, is_expected: bool) -> None:
    """To do without one is a choice. To keep one up to date and not use it is a fault."""
    since = int(program.backward_time[0])
    shapes = Counter(program.calls.shapes_of(online))
    spare = Counter(
        program.tape.weights[each].shape
        for layer in program.tape.layers
        for each in layer.weights
        if each not in program.optimised
    )
    copies = program.source.copying()
    is_kept_up = any(program.source.last_run(each) > since for each in copies) or program.source.may_yet_copy(since)
    if program.report.has(TwoEstimates.NETWORKS_SWAPPED):
        return
    if is_expected and is_kept_up and copies:
        program.report.checked("target_networks")
        if not shapes - spare:
            mistake: Mistake = TwoEstimates.ONLINE_NETWORK_BOOTSTRAPS
        else:
            mistake = TargetNetwork.NO_TARGET_NETWORK
        aliased = program.source.building_a_target() if mistake == TargetNetwork.NO_TARGET_NETWORK else NOWHERE
        program.report.fault("target_networks", mistake, online.place if aliased == NOWHERE else aliased)
    elif is_expected:
        program.report.choice("no target network")


def _check_the_leaders(program: TapedRun) -> bool:
    """Returns whether something other than an optimiser pulls the online weights towards a copy's."""
    for change in program.tape.changes[:20]:
        for weight in change.after.keys() & program.optimised:
            blend = _blend(program, change, weight, among=change.before.keys() - program.optimised)
            if blend and blend.tau > 1e-5:
                program.report.fault("target_networks", TargetNetwork.TARGET_UPDATE_REVERSED, _copying_place(program))
                return True
    return False


def _blend(program: TapedRun, change: WeightChange, weight: int, among: set[int]) -> Blend | None:
    before, after = floats(change.before[weight]), floats(change.after[weight])
    if len(before) < 8:
        return None
    best: tuple[float, Blend] | None = None
    for leader in among:
        if program.tape.weights[leader].shape == program.tape.weights[weight].shape and leader != weight:
            gap = floats(change.before[leader]) - before
            for columns in ([gap], [gap, before]):
                solution = np.linalg.lstsq(np.transpose(columns), after - before, rcond=None)[0]
                error = np.abs(np.transpose(columns) @ solution - (after - before)).max()
                if error < 4e-7 * np.abs(after).max() and error < 0.1 * np.abs(after - before).max():
                    blend = Blend(leader, float(solution[0]), float(1 - solution[0] + solution[1:].sum()))
                    best = min(best, (error, blend)) if best else (error, blend)
                    break
    return best[1] if best else None


def _check_follower(program: TapedRun, call: NetworkCall) -> int | None:
    """Returns one weight of the network that it follows."""
    report, tape = program.report, program.tape
    if any(not call.own_weights.isdisjoint(step.moved) for step in tape.optimiser_steps[:40]):
        is_shared = call.own_weights.isdisjoint(program.optimised)
        report.fault(
            "target_networks",
            TargetNetwork.STORAGE_SHARED if is_shared else TargetNetwork.TARGET_IN_THE_OPTIMISER,
            _copying_place(program, call),
        )
        return None
    own = call.weights - program.optimised
    changes = [change for change in tape.changes if not own.isdisjoint(change.after)]
    if not changes:
        _check_never_changing(program, call)
        return None
    report.checked("target_networks")
    matrix = max(call.own_weights, key=lambda each: np.prod(tape.weights[each].shape))
    moved = {weight for change in changes for weight in change.after}
    leading = {tape.weights[weight].first for step in tape.optimiser_steps for weight in step.moved}
    left_behind = [tape.weights[weight].first for weight in own - moved]
    if len(changes) > 2 and any(first in leading and floats(first).any() and len(first) > 32 for first in left_behind):
        report.fault("target_networks", TargetNetwork.PARAMETERS_SKIPPED, _copying_place(program))
    if all(
        np.abs(floats(change.after[matrix]) - floats(change.before[matrix])).max() < 2e-7
        for change in changes
        if matrix in change.after
    ):
        return None  # it is a copy of a network that does not move
    blends = [
        blend
        for change in changes[-6:]
        if matrix in change.after and (blend := _blend(program, change, matrix, set(change.before)))
    ]
    if not blends:
        report.unread("How its target network is updated fits no form that is known, right or wrong.")
        return None
    _judge_blend(program, blends, changes, matrix)
    return blends[-1].leader


def _judge_blend(program: TapedRun, blends: list[Blend], changes: list[WeightChange], weight: int) -> None:
    report, tape, place = program.report, program.tape, _copying_place(program)
    leader, tau, kept = blends[-1].leader, *(float(np.median(each)) for each in list(zip(*blends, strict=True))[1:])
    steps = [step.time for step in tape.optimiser_steps if leader in step.moved and step.time < changes[-1].time]
    detail = f"Each update keeps {kept:.4g} of the target network, and adds {tau:.4g} of the online one."

    def fault(mistake: Mistake) -> None:
        report.fault("target_networks", mistake, place, detail)

    if abs(kept + tau - 1) > 2e-4:
        slips = [
            (kept, 1, TargetNetwork.DECAY_MISSING),
            (tau, 1, TargetNetwork.ONLINE_UNWEIGHTED),
            (kept, 0, TargetNetwork.OLD_TARGET_DROPPED),
        ]
        fault(
            next(
                (mistake for value, wrong, mistake in slips if abs(value - wrong) < 2e-3),
                TargetNetwork.SHARES_DO_NOT_ADD_UP,
            )
        )
    elif tau < 0:
        fault(TargetNetwork.MOVES_AWAY)
    elif tau > 0.9999:
        report.setting("target update", "a copy now and then")
        if len(changes) >= max(8, len(steps) - 1):
            copying = "You copy the online network into the target network after every update."
            report.fault("target_networks", TargetNetwork.NO_TARGET_NETWORK, place, copying)
    elif tau > _SWAPPED_FROM and len(changes) > len(steps) / 4:
        fault(TargetNetwork.SWAPPED_TAU)
    else:
        report.setting("tau", float(f"{tau:.2g}"))
        gap = np.abs(floats(tape.weights[weight].first) - floats(tape.weights[leader].first)).max()
        if gap > 0.5 * floats(tape.weights[leader].first).std():
            others = [each for each in program.optimised if tape.weights[each].first == tape.weights[weight].first]
            mistake = TargetNetwork.FOLLOWS_ANOTHER_NETWORK if others else TargetNetwork.STARTS_APART
            report.fault("target_networks", mistake, place if others else program.source.building_a_target())


def _check_never_changing(program: TapedRun, call: NetworkCall) -> None:
    tape, report = program.tape, program.report
    last_used = max(layer.last_used for layer in tape.layers if call.own_weights.issuperset(layer.weights))
    shape = tape.weights[min(call.own_weights)].shape
    newer = [
        layer for layer in tape.layers if tape.weights[layer.weights[0]].shape == shape and layer.last_used > last_used
    ]
    is_a_new_copy = len({each.weights for each in program.calls.by_head[call.head]}) > 1
    if is_a_new_copy or any(layer.first_used > last_used for layer in newer):
        report.checked("target_networks")
        report.setting("target update", "a new copy now and then")
    elif not call.own_weights.isdisjoint(program.optimised):
        report.fault("target_networks", TargetNetwork.TARGET_IN_THE_OPTIMISER, program.building_place(0))
    elif _is_a_copy_of_a_still_one(program, call):
        return  # it has nothing new to follow
    elif tape.updates_are_own and not program.source.may_yet_copy(int(program.backward_time[0])):
        detail = "Your target network never changes."
        report.fault("target_networks", TargetNetwork.FUTURE_NEVER_ARRIVES, _copying_place(program, call), detail)
    else:
        count = len(tape.backwards) + tape.updates_waited
        report.warn(f"Its target network was not updated in the first {count:,} updates, so that was not checked.")


def _is_a_copy_of_a_still_one(program: TapedRun, call: NetworkCall) -> bool:
    tape = program.tape
    moved = {weight for step in tape.optimiser_steps for weight in step.moved}
    first = tape.weights[min(call.own_weights)].first
    return not moved or any(tape.weights[each].first == first for each in program.optimised - moved)


def _copying_place(program: TapedRun, otherwise: NetworkCall | None = None) -> int:
    """Of the statement that last ran among those that copy weights, once learning had begun."""
    source = program.source
    running = [each for each in source.copying() if source.last_run(each) > program.backward_time[0]]
    if running:
        return source.place_of(max(running, key=source.last_run))
    return otherwise.place if otherwise else NOWHERE
