"""The action at which the target of DDPG, TD3 or SAC values the next state."""

import numpy as np

from grader.diagnosis.calls import NetworkCall
from grader.diagnosis.fitting import agree, line_through
from grader.diagnosis.graph import DRAWS
from grader.diagnosis.program import TapedRun
from grader.diagnosis.steps import NONE
from grader.diagnosis.windows import Window
from grader.parts.mistakes import Future, NextAction, Squashing


def check(program: TapedRun, window: Window, actor: NetworkCall | None, is_stochastic: bool) -> None:
    report, graph, calls = program.report, program.graph, window.calls()
    if not calls or window.mistake:
        return
    call = calls[-1]
    if call.actions is None:
        return
    sources = program.calls.behind(call.node)
    if not sources:
        before = program.steps.arriving[call.states]
        if (before != NONE).all() and line_through(call.actions[:, 0], program.steps.action[before, 0]):
            report.fault("targets", Future.ACTION_FOR_NEXT_ACTION, call.place)
        else:
            report.unread("The next action in its target does not come from a network.")
        return
    if not np.array_equal(sources[0].states, call.states):
        report.fault("targets", NextAction.NEXT_ACTION_FOR_THE_STATE, sources[0].place)
    if is_stochastic:
        if window.entropy is None:
            report.fault("entropy", Squashing.ENTROPY_MISSING_FROM_THE_TARGET, window.place())
        return
    if actor and sources[0].head == actor.head and _has_an_idle_copy(program, actor):
        report.fault("target_networks", NextAction.ONLINE_ACTOR_IN_THE_TARGET, sources[0].place)
    earlier = graph.ancestors(call.node, past_networks=False)
    if noise := [node for node in earlier if graph[node].op in DRAWS]:
        report.choice("noise on the target's action")
        if graph.size(noise[0]) < call.rows:
            report.choice("one draw of that noise for a whole batch")
        sums = [
            node
            for node in earlier
            if graph[node].op == "add" and noise[0] in graph.ancestors(node, past_networks=False)
        ]
        is_bounded = any(
            graph[node].op in ("clamp", "clip", "min", "max", "minimum", "maximum", "tanh")
            for node in earlier
            if sums and node > sums[0]
        )
        if sums and not is_bounded and agree(call.actions.ravel(), graph.values(sums[-1])).all():
            report.fault("targets", NextAction.NOISY_ACTION_NOT_CLIPPED, graph[sums[0]].place)


def _has_an_idle_copy(program: TapedRun, call: NetworkCall) -> bool:
    idle = [
        program.tape.weights[each].shape
        for layer in program.tape.layers
        if not layer.last_used
        for each in layer.weights
    ]
    return all(shape in idle for shape in program.calls.shapes_of(call))
