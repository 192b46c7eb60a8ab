"""Finds the critics, and gets the target of each row that they were trained on."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from grader.diagnosis.calls import NetworkCall
from grader.diagnosis.fitting import Rows, agree
from grader.diagnosis.graph import floats
from grader.diagnosis.program import TapedRun
from grader.diagnosis.steps import NONE, Flags, Floats, Ints
from grader.formats.tape import NOWHERE, Backward
from grader.parts.mistakes import Gradient, LastLayer, Loss

_STRAIGHT_LOSSES = {"smooth_l1_loss", "huber_loss", "l1_loss"}
_AROUND_A_TARGET = {*_STRAIGHT_LOSSES, "mse_loss", "pow", "square"}
_OF_PROBABILITIES = {"log", "log1p", "softmax", "log_softmax", "logsumexp", "binary_cross_entropy_with_logits"}
_RESHAPING = {"getitem", "gather", "squeeze", "unsqueeze", "view", "reshape", "flatten", "stack", "cat"}
_ACTIVATIONS = {"relu", "tanh", "sigmoid", "leaky_relu", "softplus"}


@dataclass
class Prediction:
    """One call of a critic in a loss."""

    call: NetworkCall
    backward: int
    is_trained: Flags  # for each row
    actions: Floats | None  # whose values they are
    targets: Floats  # NaN where the loss is straight, as Huber's is far from the target
    has_one_action: bool
    is_maximised: bool  # the loss is largest at the target


@dataclass
class Critic:
    """A head that is trained towards targets."""

    predictions: list[Prediction] = field(default_factory=list)
    is_readable: bool = True  # its gradient comes from a loss around a fixed target, and from nothing else
    shift: int = 0  # 1 if each row's state is the one that its step led to

    @property
    def call(self) -> NetworkCall:
        return self.predictions[0].call

    @property
    def place(self) -> int:
        return self.call.place

    def trained_states(self) -> Ints:
        return np.concatenate([each.call.states[each.is_trained] for each in self.predictions])

    def trained_actions(self) -> Floats | None:
        actions = [each.actions[each.is_trained] for each in self.predictions if each.actions is not None]
        return np.concatenate(actions) if actions else None

    def rows(self, program: TapedRun) -> Rows:
        step_of = program.steps.arriving if self.shift else program.steps.leaving
        parts = []
        for each in self.predictions:
            steps = np.where(each.call.states >= 0, step_of[each.call.states], NONE)
            rows = Rows(steps, each.targets, np.full(each.call.rows, each.backward), each.call.repeats)
            parts.append(rows.where(each.is_trained & (steps != NONE) & np.isfinite(each.targets)))
        return Rows.joined(parts)


def find(program: TapedRun, policy_heads: set[int]) -> list[Critic]:
    critics: dict[int, Critic] = defaultdict(Critic)
    spoilt: set[int] = set()
    for number, backward in program.passes:
        calls = program.calls_in(backward)
        feeding = {source.head for call in calls for source in program.calls.behind(call.node)}
        valuing = [call for call in calls if call.head not in policy_heads | feeding]
        for call in valuing:
            partners = _partners(program, backward, call)
            is_applied = not call.own_weights.isdisjoint(program.applied_to[number])
            if any(other.head in policy_heads for other in partners) and call.actions is None:
                _advantage_carries_gradient(program, backward, call, is_applied)
            elif any(_comes_after(call, other) for other in partners if other in valuing):
                if is_applied:
                    _target_carries_gradient(program, call)
            elif _is_curved(backward, call) or _straight_targets(program, backward, call) is not None:
                critics[call.head].predictions.append(_prediction(program, number, backward, call))
                if not backward.bends[call.node].is_diagonal:
                    spoilt.add(call.head)
                    _look_for_coupled_steps(program, backward, call, valuing)
    for head, critic in critics.items():
        critic.is_readable = head not in spoilt
    return list(critics.values())


def _partners(program: TapedRun, backward: Backward, call: NetworkCall) -> list[NetworkCall]:
    """The other calls on whose outputs the gradient at this one depends."""
    calls = (program.calls.by_node.get(node) for node in backward.bends[call.node].partners)
    return [other for other in calls if other and not other.is_part and other not in program.calls.behind(call.node)]


def _is_curved(backward: Backward, call: NetworkCall) -> bool:
    return bool(floats(backward.bends[call.node].data).any())


def _straight_targets(program: TapedRun, backward: Backward, call: NetworkCall) -> Floats | None:
    """The targets of a loss that may have no curvature to find them by."""
    given = _given_targets(program, backward, call)
    return _targets_by_error(program, backward, call) if given is None else given


def _targets_by_error(program: TapedRun, backward: Backward, call: NetworkCall) -> Floats | None:
    """The textbook's semi-gradient multiplies the value by its error, which is then the gradient itself."""
    graph = program.graph
    if call.actions is not None or _is_curved(backward, call):
        return None
    uses = [node for node in graph.descendants(call.node) if node in backward.gradients]
    if next((graph[node].op for node in uses if graph[node].op not in _RESHAPING), None) != "mul":
        return None
    averaged = next((graph.size(graph[node].parents[0]) for node in uses if graph[node].op == "mean"), 1)
    gradients = floats(backward.gradients[call.node]).reshape(call.outputs.shape)
    chosen = np.arange(call.rows), np.abs(gradients).argmax(axis=1)
    return np.asarray(call.outputs[chosen] - averaged * gradients[chosen])


def _given_targets(program: TapedRun, backward: Backward, call: NetworkCall) -> Floats | None:
    """What one of torch's losses with a straight part was given beside this call's values."""
    graph = program.graph
    own = {call.node, *graph.descendants(call.node)}
    for node in own & backward.gradients.keys():
        others = [parent for parent in graph[node].parents if parent not in backward.gradients]
        if (
            graph[node].op in _STRAIGHT_LOSSES
            and others
            and {graph.size(each) for each in graph[node].parents} == {call.rows}
        ):
            is_aligned = len({graph[each].shape for each in graph[node].parents}) == 1
            return graph.values(others[0]) if is_aligned else None
    return None


def _comes_after(call: NetworkCall, other: NetworkCall) -> bool:
    """Whether it values the states that the other's steps led to."""
    if call.rows == other.rows:
        return bool((call.states > other.states).mean() > 0.6)
    return call.rows < other.rows and not np.isin(call.states, other.states).all() and call.states.max() > 0


def _target_carries_gradient(program: TapedRun, call: NetworkCall) -> None:
    program.report.fault("gradients", Gradient.GRADIENT_THROUGH_TARGET, _first_use(program, call))


def _first_use(program: TapedRun, call: NetworkCall) -> int:
    """The line that first does arithmetic on a call's outputs, which is often that of the call itself."""
    uses = (program.graph[node] for node in program.graph.descendants(call.node))
    return next((node.place for node in uses if node.op in ("add", "mul", "sub", "rsub")), call.place)


def _advantage_carries_gradient(program: TapedRun, backward: Backward, call: NetworkCall, is_applied: bool) -> None:
    """It does no harm where the critic's own gradient is cleared before its step."""
    if not is_applied:
        return
    graph = program.graph
    policies = [other.node for other in program.calls_in(backward) if other.head != call.head]
    shared = sorted(set(graph.descendants(call.node)) & set(graph.descendants(*policies)))
    product = next((graph[node].place for node in shared if node in backward.gradients), backward.place)
    program.report.fault("gradients", Gradient.ADVANTAGE_NOT_DETACHED, product)


def _look_for_coupled_steps(
    program: TapedRun, backward: Backward, call: NetworkCall, valuing: list[NetworkCall]
) -> None:
    """Where one call, or one call for each step, gives both V(s) and V(s'), their gradients depend on each other."""
    if call.actions is not None or call.outputs.shape[1] > 1 or program.report.has(Gradient.ADVANTAGE_NOT_DETACHED):
        return
    own = [other for other in valuing if other.head == call.head]
    states = np.concatenate([other.states for other in own])
    has_finals = (program.steps.leaving[states] == NONE) | (
        program.steps.time[program.steps.leaving[states]] > backward.time
    )
    if has_finals.any() and (states >= 0).all():
        _target_carries_gradient(program, own[int(has_finals.argmax())] if len(own) == len(states) else call)


def _prediction(program: TapedRun, number: int, backward: Backward, call: NetworkCall) -> Prediction:
    gradients = floats(backward.gradients[call.node]).reshape(call.outputs.shape)
    bends = floats(backward.bends[call.node].data).reshape(call.outputs.shape)
    rows, columns = np.arange(call.rows), np.abs(gradients).argmax(axis=1)
    gradient, bend = gradients[rows, columns], bends[rows, columns]
    if (np.abs(gradient)[bend == 0] > 0).any():
        program.report.choice("a loss that is straight far from the target, as Huber's is")
    is_curved = bend != 0
    targets = np.where(is_curved, call.outputs[rows, columns] - gradient / np.where(is_curved, bend, 1), np.nan)
    given = _straight_targets(program, backward, call)
    if given is not None and agree(targets[is_curved], given[is_curved]).all():
        targets = given
    others = np.abs(gradients).sum(axis=1) - np.abs(gradient)
    has_one_action = (others <= 1e-3 * np.abs(gradient) + 1e-7).mean() > 0.8
    actions = columns[:, None].astype(np.float64) if call.outputs.shape[1] > 1 else call.actions
    _check_last_layer(program, backward, call)
    is_maximised = bool(np.nansum(gradient * (call.outputs[rows, columns] - targets)) < 0)
    return Prediction(call, number, gradient != 0, actions, targets, bool(has_one_action), is_maximised=is_maximised)


def _check_last_layer(program: TapedRun, backward: Backward, call: NetworkCall) -> None:
    """A policy in a form that was not recognised may end in an activation. So the loss must be that of a value."""
    graph = program.graph
    for node in graph.children[call.node]:
        if graph[node].op in _ACTIVATIONS and node in backward.gradients:
            later = {graph[each].op for each in graph.descendants(node) if each in backward.gradients}
            is_a_value = later & _AROUND_A_TARGET and not later & _OF_PROBABILITIES
            if is_a_value and (call.actions is not None or program.world.action_count):
                program.report.fault("targets", LastLayer.OUTPUT_SQUASHED, graph[node].place)


def without_models_of_the_reward(program: TapedRun, critics: list[Critic]) -> list[Critic]:
    """Beside a critic, a head that learns just each step's reward is meant to."""

    def learns_the_reward(critic: Critic) -> bool:
        rows = critic.rows(program)
        return len(rows) > 0 and bool(agree(rows.value, program.steps.reward[rows.step]).all())

    return [critic for critic in critics if not learns_the_reward(critic)] or critics


def explain_having_none(program: TapedRun) -> None:
    """A loss that is a plain mean of errors has the same gradient at every row, and no curvature."""
    for _, backward in program.passes:
        for call in program.calls_in(backward):
            gradients = floats(backward.gradients[call.node]).reshape(call.outputs.shape).sum(axis=1)
            if call.rows < 16 or program.calls.behind(call.node) or np.ptp(gradients) >= 1e-4 * abs(gradients[0]):
                return
    if program.passes and program.passes[0][1].place != NOWHERE and program.calls_in(program.passes[0][1]):
        program.report.fault("objective", Loss.LOSS_HAS_NO_FLOOR, program.passes[0][1].place)
