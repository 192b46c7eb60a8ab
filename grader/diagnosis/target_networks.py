"""The networks that give a target its future: whether they lag behind the online ones, and follow them rightly.

Such a network is a *follower*, and the online one that it is a copy of is its *leader*.
"""

from collections import Counter

import numpy as np

from grader.diagnosis import blends
from grader.diagnosis.blends import Blend
from grader.diagnosis.calls import NetworkCall
from grader.diagnosis.critics import Critic
from grader.diagnosis.fitting import is_near
from grader.diagnosis.graph import floats
from grader.diagnosis.program import TapedRun
from grader.diagnosis.windows import Window
from grader.formats.tape import NOWHERE, WeightChange
from grader.parts.mistakes import Mistake, TargetNetwork, TwoEstimates

_CHANGES_LOOKED_AT = 6  # the last so many give tau
_ENOUGH_CHANGES = 3  # to see that a weight is left out of them
_ENOUGH_COPIES = 8  # to see that one follows every update
_SMALLEST_TAU = 1e-5
_SWAPPED_FROM = 0.7  # a tau above this is taken for 1 - tau
_CLEAR_MOVE = 1e-4  # of a leader's weight, which even a small tau would pass on
_FAR_APART = 0.5  # as a share of a layer's spread. Two layers that were drawn separately are further.


def check(program: TapedRun, critics: list[Critic], windows: list[Window]) -> None:
    valuing = _one_for_each_network([call for window in windows for call in window.calls()])
    trained = {weight for critic in critics for weight in critic.call.own_weights}
    online = [call for call in valuing if not call.own_weights.isdisjoint(trained)]
    if online and critics[0].trained_actions() is not None:  # a critic of states seldom has a target network
        _check_having_none(program, online[0])

    choosing = [source for call in valuing for source in program.calls.behind(call.node) if not source.is_part]
    followers = [call for call in valuing if call not in online]
    followers += [call for call in _one_for_each_network(choosing) if call.weights.isdisjoint(program.optimised)]
    if not followers:
        return
    if _leaders_are_pulled_back(program):
        program.report.fault("target_networks", TargetNetwork.TARGET_UPDATE_REVERSED, _copying_place(program))
        return
    leaders = [leader for call in followers if (leader := _check_follower(program, call)) is not None]
    if len(set(leaders)) < len(leaders):
        program.report.fault("target_networks", TargetNetwork.FOLLOWS_ANOTHER_NETWORK, _copying_place(program))


def _one_for_each_network(calls: list[NetworkCall]) -> list[NetworkCall]:
    """The heads of an ensemble may have one last layer between them."""
    of_each_head = {call.head: call for call in calls}.values()
    return list({call.own_weights: call for call in of_each_head}.values())


def _check_having_none(program: TapedRun, online: NetworkCall) -> None:
    """To do without one is a choice. To keep one up to date and not use it is a fault."""
    source, report, since = program.source, program.report, int(program.backward_time[0])
    if report.has(TwoEstimates.NETWORKS_SWAPPED):
        return
    is_kept_up = any(source.last_run(each) > since for each in source.copying) or source.may_yet_copy(since)
    if not (source.copying and is_kept_up):
        report.choice("no target network")
    elif _has_a_spare_copy(program, online):
        report.fault("target_networks", TwoEstimates.ONLINE_NETWORK_BOOTSTRAPS, online.place)
    else:  # the target network is only another name for the online one
        named = source.building_a_target()
        report.fault("target_networks", TargetNetwork.NO_TARGET_NETWORK, online.place if named == NOWHERE else named)


def _has_a_spare_copy(program: TapedRun, call: NetworkCall) -> bool:
    weights = {weight for layer in program.tape.layers for weight in layer.weights}
    spare = Counter(program.tape.weights[weight].shape for weight in weights - program.optimised)
    return Counter(program.calls.shapes_of(call)) <= spare


def _leaders_are_pulled_back(program: TapedRun) -> bool:
    """Whether something other than an optimiser pulls the online weights towards a copy's."""
    for change in program.tape.changes[:20]:
        for weight in change.after.keys() & program.optimised:
            blend = blends.find(program.tape, change, weight, among=change.before.keys() - program.optimised)
            if blend and blend.tau > _SMALLEST_TAU:
                return True
    return False


def _check_follower(program: TapedRun, call: NetworkCall) -> int | None:
    """Returns one weight of its leader."""
    report, tape = program.report, program.tape
    if not call.own_weights.isdisjoint(program.stepped):
        is_shared = call.own_weights.isdisjoint(program.optimised)
        mistake = TargetNetwork.STORAGE_SHARED if is_shared else TargetNetwork.TARGET_IN_THE_OPTIMISER
        report.fault("target_networks", mistake, _copying_place(program, call))
        return None
    own = call.weights - program.optimised
    changes = [change for change in tape.changes if not own.isdisjoint(change.after)]
    if not changes:
        _check_never_changing(program, call)
        return None
    report.checked("target_networks")
    left_out = own.difference(*(change.after for change in changes))
    if len(changes) >= _ENOUGH_CHANGES and any(_leader_has_left(program, each, changes[-1]) for each in left_out):
        report.fault("target_networks", TargetNetwork.PARAMETERS_SKIPPED, _copying_place(program))

    matrix = max(call.own_weights, key=lambda each: np.prod(tape.weights[each].shape))
    changes = [change for change in changes if matrix in change.after]
    if all(blends.is_only_rounding(change, matrix) for change in changes):
        return None  # it is a copy of a network that does not move
    latest = (blends.find(tape, change, matrix, set(change.before)) for change in changes[-_CHANGES_LOOKED_AT:])
    if not (found := [blend for blend in latest if blend]):
        report.unread("How its target network is updated fits no form that is known, right or wrong.")
        return None
    _judge_blend(program, blends.usual(found), changes, matrix)
    return found[-1].leader


def _originals(program: TapedRun, weight: int) -> list[int]:
    """The other weights that were equal to this one when learning began."""
    weights = program.tape.weights
    return [each for each in range(len(weights)) if each != weight and weights[each] == weights[weight]]


def _leader_has_left(program: TapedRun, weight: int, change: WeightChange) -> bool:
    first = floats(program.tape.weights[weight].first)
    if len(first) <= blends.FEWEST_NUMBERS or not first.any():  # it might be equal to another by chance
        return False
    leaders = program.stepped.intersection(_originals(program, weight), change.before)
    return any(np.abs(floats(change.before[each]) - first).max() > _CLEAR_MOVE for each in leaders)


def _judge_blend(program: TapedRun, blend: Blend, changes: list[WeightChange], weight: int) -> None:
    report, steps = program.report, program.tape.optimiser_steps
    updates = sum(blend.leader in step.moved and step.time < changes[-1].time for step in steps)
    mistake: Mistake | None = None
    if not is_near(blend.kept + blend.tau, 1, 2e-4):
        mistake = _mistake_in_shares(blend)
    elif blend.tau < 0:
        mistake = TargetNetwork.MOVES_AWAY
    elif is_near(blend.tau, 1, 1e-4) or blend.tau > 1:
        report.setting("target update", "a copy now and then")
        if len(changes) >= max(_ENOUGH_COPIES, updates - 1):
            mistake = TargetNetwork.NO_TARGET_NETWORK
    elif blend.tau > _SWAPPED_FROM and len(changes) > updates / 4:
        mistake = TargetNetwork.SWAPPED_TAU
    else:
        report.setting("tau", float(f"{blend.tau:.2g}"))
        _check_the_start(program, weight, blend.leader, changes[0])
    if mistake:
        detail = (
            f"Each update keeps {blend.kept:.4g} of the target network, and adds {blend.tau:.4g} of the online one."
        )
        report.fault("target_networks", mistake, _copying_place(program), detail)


def _mistake_in_shares(blend: Blend) -> Mistake:
    if is_near(blend.kept, 1, 2e-3):
        return TargetNetwork.DECAY_MISSING
    if is_near(blend.tau, 1, 2e-3):
        return TargetNetwork.ONLINE_UNWEIGHTED
    return TargetNetwork.OLD_TARGET_DROPPED if is_near(blend.kept, 0, 2e-3) else TargetNetwork.SHARES_DO_NOT_ADD_UP


def _check_the_start(program: TapedRun, weight: int, leader: int, first_change: WeightChange) -> None:
    """The first update may itself be the copy."""
    weights = program.tape.weights
    leading = floats(weights[leader].first)
    early = (weights[weight].first, first_change.after[weight])
    if min(np.abs(floats(each) - leading).max() for each in early) <= _FAR_APART * leading.std():
        return
    if program.optimised.intersection(_originals(program, weight)):
        program.report.fault("target_networks", TargetNetwork.FOLLOWS_ANOTHER_NETWORK, _copying_place(program))
    else:
        program.report.fault("target_networks", TargetNetwork.STARTS_APART, program.source.building_a_target())


def _check_never_changing(program: TapedRun, call: NetworkCall) -> None:
    tape, report = program.tape, program.report
    originals = _originals(program, min(call.own_weights))
    if _is_replaced(program, call):
        report.checked("target_networks")
        report.setting("target update", "a new copy now and then")
    elif not call.own_weights.isdisjoint(program.optimised):
        report.fault("target_networks", TargetNetwork.TARGET_IN_THE_OPTIMISER, program.building_place(0))
    elif not program.stepped or (originals and program.stepped.isdisjoint(originals)):
        return  # its leader has not moved either
    elif tape.updates_are_own and not program.source.may_yet_copy(int(program.backward_time[0])):
        detail = f"The target network of one call{report.in_words(call.place)} never changes."
        if tape.changes:
            detail += "\nAnother target network does, so this one may be left out of the update."
        report.fault("target_networks", TargetNetwork.FUTURE_NEVER_ARRIVES, _copying_place(program, call), detail)
    else:
        count = len(tape.backwards) + tape.updates_waited
        report.warn(f"Its target network was not updated in the first {count:,} updates, so that was not checked.")


def _is_replaced(program: TapedRun, call: NetworkCall) -> bool:
    """Whether a new network of its shape has taken over from it."""
    tape = program.tape
    if len({each.weights for each in program.calls.by_head[call.head]}) > 1:
        return True
    last_used = max(layer.last_used for layer in tape.layers if call.own_weights.issuperset(layer.weights))
    newer = [weight for layer in tape.layers if layer.first_used > last_used for weight in layer.weights]
    return set(program.calls.shapes_of(call)) <= {tape.weights[weight].shape for weight in newer}


def _copying_place(program: TapedRun, otherwise: NetworkCall | None = None) -> int:
    """Of the statement that last ran among those that copy weights, once learning had begun."""
    source = program.source
    running = [each for each in source.copying if source.last_run(each) > program.backward_time[0]]
    if running:
        return source.place_of(max(running, key=source.last_run))
    return otherwise.place if otherwise else NOWHERE
