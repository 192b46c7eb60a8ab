"""The action at which the target of DDPG, TD3 or SAC values the next state."""

import numpy as np

from grader.diagnosis.calls import NetworkCall
from grader.diagnosis.fitting import agree, line_through
from grader.diagnosis.graph import DRAWS
from grader.diagnosis.program import TapedRun
from grader.diagnosis.steps import NONE
from grader.diagnosis.windows import Window
from grader.parts.mistakes import Future, NextAction, Squashing

_BOUNDING = {"clamp", "clip", "min", "max", "minimum", "maximum", "tanh"}


def check(program: TapedRun, window: Window, actor: NetworkCall | None, is_stochastic: bool) -> None:
    """`actor` is a call of the online one."""
    report, calls = program.report, window.calls()
    if window.mistake or not calls or calls[-1].actions is None:
        return
    valuing = calls[-1]
    choosing = next(iter(program.calls.behind(valuing.node)), None)
    if choosing is None:
        _explain_having_no_actor(program, valuing)
        return
    if not np.array_equal(choosing.states, valuing.states):
        report.fault("targets", NextAction.NEXT_ACTION_FOR_THE_STATE, choosing.place)
    if is_stochastic:
        if window.entropy is None:
            report.fault("entropy", Squashing.ENTROPY_MISSING_FROM_THE_TARGET, window.place())
        return
    if actor and choosing.head == actor.head and not window.entropy and _keeps_an_unused_copy(program, actor):
        report.fault("target_networks", NextAction.ONLINE_ACTOR_IN_THE_TARGET, choosing.place)
    _check_noise(program, valuing)


def _explain_having_no_actor(program: TapedRun, valuing: NetworkCall) -> None:
    assert valuing.actions is not None
    steps = program.steps.arriving[valuing.states]
    if (steps != NONE).all() and line_through(valuing.actions[:, 0], program.steps.action[steps, 0]):
        program.report.fault("targets", Future.ACTION_FOR_NEXT_ACTION, valuing.place)
    else:
        program.report.unread("The next action in its target does not come from a network.")


def _keeps_an_unused_copy(program: TapedRun, call: NetworkCall) -> bool:
    """One that it brings up to date again and again, as it would not a copy of its best actor."""
    tape = program.tape
    unused = {weight for layer in tape.layers if not layer.last_used for weight in layer.weights}
    updated = [weight for weight in unused if sum(weight in change.after for change in tape.changes) > 3]
    return set(program.calls.shapes_of(call)) <= {tape.weights[weight].shape for weight in updated}


def added_noise(program: TapedRun, valuing: NetworkCall) -> int | None:
    """What is added to the actor's actions and differs from row to row. Its draw may not be on the tape."""
    assert valuing.actions is not None
    graph = program.graph
    choosing = [call.node for call in program.calls.behind(valuing.node)]
    chosen = {*choosing, *graph.descendants(*choosing)}
    sums = [node for node in graph.ancestors(valuing.node, False) if node in chosen and graph[node].op == "add"]
    for other in (parent for node in sums for parent in graph[node].parents if parent not in chosen):
        if graph.size(other) == valuing.actions.size and np.ptp(graph.values(other).reshape(valuing.rows, -1)[:, 0]):
            return other
    return None


def _check_noise(program: TapedRun, valuing: NetworkCall) -> None:
    """TD3 adds noise to the next action, and must then hold the sum within the world's bounds."""
    assert valuing.actions is not None
    graph, report = program.graph, program.report
    earlier = graph.ancestors(valuing.node, past_networks=False)
    noise = next((node for node in earlier if graph[node].op in DRAWS), added_noise(program, valuing))
    if noise is None:
        return
    report.choice("noise on the target's action")
    if graph.size(noise) < valuing.rows:
        report.choice("one draw of that noise for a whole batch")
    noisy = set(graph.descendants(noise))
    sums = [node for node in earlier if node in noisy and graph[node].op == "add"]
    if not sums or not np.isfinite(program.world.action_high).all():
        return
    is_bounded = any(graph[node].op in _BOUNDING for node in earlier if node > sums[0])
    if not is_bounded and agree(valuing.actions.ravel(), graph.values(sums[-1])).all():
        report.fault("targets", NextAction.NOISY_ACTION_NOT_CLIPPED, graph[sums[0]].place)
