"""DDPG, TD3 and SAC: an actor that climbs its critic."""

from dataclasses import dataclass

import numpy as np

from grader.diagnosis import next_actions, squashing, stepping, temperature
from grader.diagnosis.calls import NetworkCall
from grader.diagnosis.critics import Critic
from grader.diagnosis.fitting import CONSTANT, fit, line_through
from grader.diagnosis.graph import floats
from grader.diagnosis.program import TapedRun
from grader.diagnosis.steps import Floats, Ints
from grader.diagnosis.windows import Window
from grader.formats.diagnosis import Algorithm
from grader.formats.tape import NOWHERE, Backward
from grader.parts.mistakes import Actor, Climbing, Entropy, Optimiser, Squashing, TwoCritics


@dataclass
class Climb:
    """A backward pass through critics whose values are themselves the objective."""

    number: int
    backward: Backward
    calls: list[NetworkCall]

    def place(self, program: TapedRun) -> int:
        """Of the statement that makes one number of the critic's values."""
        later = program.graph.descendants(self.calls[0].node)
        return next((program.graph[node].place for node in later if program.graph.size(node) == 1), self.backward.place)


def read(program: TapedRun, critics: list[Critic], windows: list[Window], trained: Ints) -> Algorithm:
    predicting = {each.call for critic in critics for each in critic.predictions}
    bootstrapping = {call for window in windows for call in window.calls()}
    climbs = _climbs(program, predicting)
    valuing = [
        call
        for calls in program.calls.by_head.values()
        for call in calls
        if call.actions is not None and call not in predicting
    ]
    is_stochastic = any(squashing.draw_behind(program, call) for call in [*valuing[:3], *valuing[-3:]])
    if climbs:
        _check_objective(program, climbs, critics, is_stochastic)
    else:
        _explain_having_no_climb(program, [call for call in valuing if call not in bootstrapping], predicting)
    actor = next((source for climb in climbs for source in program.calls.behind(climb.calls[0].node)), None)
    for window in windows:
        next_actions.check(program, window, actor, is_stochastic)
    if actor:
        stepping.check_exploration(program, actor.head, trained, is_stochastic)
    has_twins = any(window.valuation and len(window.valuation.estimates) > 1 for window in windows)
    if has_twins and len(critics) == 1:
        loss = program.graph.descendants(critics[0].call.node)
        program.report.fault("optimisers", Optimiser.CRITIC_NOT_TRAINED, program.graph[loss[-1]].place)
    for climb in climbs[:1]:
        _check_scale(program, critics, climb.calls[0], is_climbed=True)
    for call in (each for window in windows for each in window.calls()[:1]):
        _check_scale(program, critics, call, is_climbed=False)
    return "sac" if is_stochastic else "td3" if has_twins or len(critics) > 1 else "ddpg"


def trained_calls(program: TapedRun, critics: list[Critic]) -> list[NetworkCall]:
    """Those of the actor whose actions are valued in its loss."""
    climbs = _climbs(program, {each.call for critic in critics for each in critic.predictions})
    return [source for climb in climbs[:1] for source in program.calls.behind(climb.calls[0].node)]


def _check_scale(program: TapedRun, critics: list[Critic], call: NetworkCall, is_climbed: bool) -> None:
    """Where tanh bounds the actor's actions, they must span the environment's, on the scale of the stored ones.

    If those that are climbed do, and only a target's do not, the fault is not in what was stored.
    """
    graph, steps = program.graph, program.steps
    learned = next((critic.call for critic in critics if critic.call.actions is not None), None)
    squashed = [node for node in graph.ancestors(call.node, past_networks=False) if graph[node].op == "tanh"]
    if not (learned and squashed) or learned.actions is None or call.actions is None:
        return
    bounds = np.array([program.world.action_low[0], program.world.action_high[0]])
    taken = steps.action[steps.leaving[learned.states], 0]
    is_within = (bounds[0] < taken) & (taken < bounds[1]) & (learned.states >= 0)
    stored = line_through(learned.actions[is_within, 0], taken[is_within])
    given = _line_from_tanh(program, call, squashed[-1])
    if stored and given and np.isfinite(bounds).all() and not 0.75 < 2 * given[0] / (stored[0] * np.ptp(bounds)) < 1.33:
        low, high = stored[0] * bounds + stored[1]
        detail = (
            f"The actor's run from {given[1] - given[0]:.3g} to {given[1] + given[0]:.3g}. "
            f"Stored, the environment's run from {low:.3g} to {high:.3g}."
        )
        place = program.storing_place(steps.leaving[learned.states]) if is_climbed else call.place
        program.report.fault("objective", Climbing.ACTION_SCALES_DIFFER, place, detail)


def _line_from_tanh(program: TapedRun, call: NetworkCall, tanh: int) -> tuple[float, float] | None:
    """The slope and the constant that take it to the call's actions, beside any noise and short of any clip."""
    assert call.actions is not None
    graph, actions = program.graph, call.actions[:, 0]
    columns = {"tanh": graph.values(tanh).reshape(call.rows, -1)[:, 0]}
    if (noise := next_actions.added_noise(program, call)) is not None:
        columns["noise"] = graph.values(noise).reshape(call.rows, -1)[:, 0]
    found = fit(actions, columns, (actions.min() < actions) & (actions < actions.max()))
    return (found.usual("tanh"), found.usual(CONSTANT)) if found else None


def _climbs(program: TapedRun, predicting: set[NetworkCall]) -> list[Climb]:
    climbs = []
    for number, backward in program.passes:
        calls = [call for call in program.calls_in(backward) if call.actions is not None and call not in predicting]
        if straight := [
            call
            for call in calls
            if not floats(backward.bends[call.node].data).any()
            and _pulls_one_way(floats(backward.gradients[call.node]))
            and not _meets_a_prediction(program, backward, call, predicting)
        ]:
            climbs.append(Climb(number, backward, straight))
    return climbs


def _pulls_one_way(gradients: Floats) -> bool:
    """An absolute loss has no curvature either, but it pulls some values up and others down."""
    return bool(gradients.min() >= 0 or gradients.max() <= 0)


def _meets_a_prediction(program: TapedRun, backward: Backward, call: NetworkCall, predicting: set[NetworkCall]) -> bool:
    return any(program.calls.by_node.get(node) in predicting for node in backward.bends[call.node].partners)


def _explain_having_no_climb(program: TapedRun, others: list[NetworkCall], predicting: set[NetworkCall]) -> None:
    batches = {call.states.tobytes() for call in predicting}
    detached = [call for call in others if call.states.tobytes() in batches and program.calls.behind(call.node)]
    in_a_loss = {node for _, backward in program.passes for node in backward.gradients}
    detached = [call for call in detached if not in_a_loss.isdisjoint(program.graph.descendants(call.node))]
    if detached and _weights_a_gradient(program, detached[0], in_a_loss):
        program.report.unread(
            "Its actor is trained by a policy gradient with Q(s, a) in its weights, which is not checked."
        )
    elif detached and not any(backward.is_seeded for _, backward in program.passes):
        later = (program.graph[node] for node in program.graph.descendants(detached[0].node))
        place = next((node.place for node in later if node.op == "detach"), detached[0].place)
        program.report.fault("gradients", Climbing.CRITIC_DETACHED, place)
    else:
        program.report.unread("No update of an actor was seen among its first updates.")


def _weights_a_gradient(program: TapedRun, call: NetworkCall, in_a_loss: set[int]) -> bool:
    """Whether its values first meet the loss as a factor, and not as a term."""
    meeting = next(node for node in program.graph.descendants(call.node) if node in in_a_loss)
    return program.graph[meeting].op in ("mul", "dot", "matmul")


def _check_objective(program: TapedRun, climbs: list[Climb], critics: list[Critic], is_stochastic: bool) -> None:
    report, graph = program.report, program.graph
    climb = climbs[-1]
    call, backward = climb.calls[0], climb.backward
    report.checked("objective", "gradients")
    sources = program.calls.behind(call.node)
    has_way_back = any(graph.with_gradient(backward, [source.node for source in sources]))
    reaches_action = any(graph.with_gradient(backward, graph[call.node].parents))
    if not sources and _are_stored(program, call):
        report.fault("objective", Climbing.STORED_ACTION_VALUED, call.place)
    elif not sources and reaches_action:
        report.unread("The actions in its actor's loss do not come from a network that could be followed.")
        return
    elif not reaches_action or not has_way_back or _is_cut(program, backward, call):
        draw = squashing.draw_behind(program, call)
        is_sampled = draw is not None and graph[draw.node].op == "normal"
        mistake = Climbing.DRAW_NOT_REPARAMETERISED if is_sampled else Climbing.ACTION_DETACHED
        report.fault("gradients", mistake, graph[draw.node].place if draw and is_sampled else call.place)
    elif not np.array_equal(sources[0].states, call.states):
        report.fault("objective", Climbing.ACTION_FOR_ANOTHER_STATE, call.place)
    elif program.optimised and sources[0].weights.isdisjoint(program.optimised) and _has_a_twin(program, sources[0]):
        report.fault("objective", Climbing.TARGET_ACTOR_TRAINED, sources[0].place)
    if any(
        each.head not in {critic.call.head for critic in critics} and each.weights.isdisjoint(program.optimised)
        for each in climb.calls
    ):
        report.fault("objective", Climbing.TARGET_CRITIC_CLIMBED, call.place)
    if any(
        not each.own_weights.isdisjoint(program.applied_to[one.number]) and _is_applied_at_once(program, one, each)
        for one in climbs
        for each in one.calls
    ):
        report.fault("gradients", Climbing.ACTOR_LOSS_TRAINS_CRITIC, program.building_place(climb.backward.time))

    gradients = np.array([floats(backward.gradients[each.node]) for each in climb.calls])
    if gradients.sum() > 0:
        report.fault("objective", Actor.OBJECTIVE_MINIMISED, climb.place(program))
    for one in climbs:
        _check_which_critic(program, one)
    if is_stochastic and not report.has(Climbing.DRAW_NOT_REPARAMETERISED):
        _check_entropy(program, climbs, float(gradients.sum() / call.rows))


def _is_cut(program: TapedRun, backward: Backward, call: NetworkCall) -> bool:
    """Whether the way from the critic back to the actor lacks a gradient anywhere, though the actor has one."""
    graph, waiting = program.graph, [call.node]
    while waiting:
        node = waiting.pop()
        if node != call.node and graph[node].head != NOWHERE:
            return False
        waiting += [
            parent
            for parent, _ in graph.with_gradient(backward, graph[node].parents)
            if graph[node].op not in ("detach", "normal")
        ]
    return True


def _has_a_twin(program: TapedRun, call: NetworkCall) -> bool:
    """Whether another head has weights of the same shapes."""
    shapes = [program.calls.shapes_of(calls[0]) for calls in program.calls.by_head.values()]
    return shapes.count(program.calls.shapes_of(call)) > 1


def _is_applied_at_once(program: TapedRun, climb: Climb, critic: NetworkCall) -> bool:
    """As opposed to being left over for the critic's own next step, which is a fault of clearing."""
    if program.graph[critic.node].is_frozen:
        return False
    steps = (step for step in program.tape.optimiser_steps if step.time > climb.backward.time)
    return any(
        held[-1:] == [climb.number]
        for step in steps
        for weight, held in step.applied.items()
        if weight in critic.own_weights
    )


def _are_stored(program: TapedRun, call: NetworkCall) -> bool:
    assert call.actions is not None
    return line_through(call.actions[:, 0], program.steps.action[program.steps.leaving[call.states], 0]) is not None


def _check_which_critic(program: TapedRun, climb: Climb) -> None:
    """Either critic will do, and so will the lower or their mean."""
    graph = program.graph
    twins = [
        call
        for call in program.calls.by_node.values()
        if call.node in climb.backward.gradients and call.actions is not None
    ]
    if len(twins) == 2 and twins[0].rows == twins[1].rows:
        values = np.array([call.outputs[:, 0] for call in twins])
        is_used = np.array([floats(climb.backward.gradients[call.node]) != 0 for call in twins])
        is_higher = values == values.max(axis=0)
        if (is_used == is_higher).all() and 0 < is_higher[0].mean() < 1:
            shared = sorted(set(graph.descendants(twins[0].node)) & set(graph.descendants(twins[1].node)))
            program.report.fault(
                "objective", TwoCritics.HIGHER_CRITIC, graph[shared[0]].place if shared else twins[0].place
            )


def _check_entropy(program: TapedRun, climbs: list[Climb], critic_weight: float) -> None:
    report, graph = program.report, program.graph
    terms = []
    for climb in climbs:
        call = climb.calls[0]
        if not (others := squashing.rest_of_the_loss(program, call, climb.backward)):
            report.fault("entropy", Entropy.ENTROPY_OMITTED, climb.place(program))
            return
        node = squashing.term_among(program, call, others)
        if node is not None and (term := squashing.read_term(program, call, node)):
            terms.append((climb, term))
    if not terms:
        if not report.has(Squashing.LOG_PROBABILITY_WRONG):
            report.unread("The entropy term of its actor's loss could not be matched with a Gaussian draw.")
        return
    climb, term = terms[0]
    weight = floats(climb.backward.gradients[term.node]).mean() * term.multiple
    if weight < 0 and critic_weight < 0:
        report.fault("entropy", Entropy.ENTROPY_PENALISED, graph[graph.children[term.node][0]].place)
    temperature.check(program)
