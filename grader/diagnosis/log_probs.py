"""Finds the log-probabilities in a policy gradient, by their values. How the program spelt them does not matter.

The gradient at a log-probability is minus the weight that the program gives that action.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from grader.diagnosis.calls import NetworkCall
from grader.diagnosis.fitting import agree
from grader.diagnosis.graph import DRAWS, floats
from grader.diagnosis.program import TapedRun
from grader.diagnosis.steps import Floats
from grader.formats.tape import Backward
from grader.parts.mistakes import Gaussian, Mistake, Softmax

_SAME = 2e-5
_LEAST_LOGIT = -1e4
_NORMALISING = {"softmax", "log_softmax", "logsumexp", "exp", "cross_entropy", "sigmoid", "log_sigmoid"}
_NORMALISING |= {"binary_cross_entropy_with_logits"}


@dataclass
class Scored:
    """The actions that one call of a policy is asked the probability of."""

    call: NetworkCall
    node: int  # which holds those log-probabilities, and maybe other calls' too
    actions: Floats  # a row for each state
    log_probs: Floats
    weights: Floats  # minus the loss's gradient at each log-probability
    mistake: Mistake | None = None  # in how the probabilities were made
    is_probability: bool = False  # the node holds no logarithms
    logits: Floats | None = None  # for discrete actions, and the node that they are from
    logits_node: int | None = None
    mean: int | None = None  # for a Gaussian, the nodes of its mean, its standard deviation and the actions
    spread: int | None = None
    action_node: int | None = None
    squares: Floats | None = None  # of each action's distance from the mean, in standard deviations


def log_softmax(logits: Floats, axis: int = 1) -> Floats:
    shifted = logits - logits.max(axis=axis, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=axis, keepdims=True)))


def as_logits(outputs: Floats) -> Floats:
    """A lone output is the logit of the second of two actions. A mask may have put minus infinity among them."""
    return np.maximum(outputs if outputs.shape[1] > 1 else np.hstack([0 * outputs, outputs]), _LEAST_LOGIT)


def scored_by_pass(program: TapedRun) -> dict[int, list[Scored]]:
    found = {}
    for number, backward in program.passes:
        calls = [call for call in program.calls_in(backward) if call.actions is None]
        if program.world.action_count:
            choosing = [call for call in calls if call.outputs.shape[1] > 1]
            may_be_bernoulli = program.world.action_count == 2 and not choosing
            found[number] = _discrete(program, backward, calls if may_be_bernoulli else choosing)
        else:
            each = (
                _by_torch(program, backward, call) or _gaussian(program, backward, call) for call in reversed(calls)
            )
            found[number] = list({scored.node: scored for scored in each if scored}.values())[::-1]
    return _without_accidents(program, found)


def _without_accidents(program: TapedRun, found: dict[int, list[Scored]]) -> dict[int, list[Scored]]:
    """One number may match by chance, but not at every step. Of a call's other matches, one counts."""

    def kind(scored: Scored) -> tuple[object, ...]:
        return program.graph[scored.node].place, program.graph[scored.node].op, scored.mistake, scored.is_probability

    counts = Counter(kind(scored) for each in found.values() for scored in each)
    usual = {each for each, count in counts.items() if count >= max(counts.values()) / 3}
    calls = Counter(call.head for _, backward in program.passes for call in program.calls_in(backward))
    matched = Counter(call.head for each in found.values() for call in {scored.call for scored in each})
    kept = {}
    for number, matches in found.items():
        by_call: dict[NetworkCall, Scored] = {}
        for scored in sorted(matches, key=_preference):
            if kind(scored) in usual and matched[scored.call.head] >= calls[scored.call.head] / 10:
                by_call.setdefault(scored.call, scored)
        kept[number] = sorted(by_call.values(), key=lambda each: each.call.time)
    return kept


def _preference(scored: Scored) -> tuple[bool, int]:
    """The first logarithm. A Bernoulli policy takes that of both actions and then picks, so there it is the last."""
    return scored.is_probability, -scored.node if scored.call.outputs.shape[1] == 1 and scored.logits_node else 0


def _discrete(program: TapedRun, backward: Backward, calls: list[NetworkCall]) -> list[Scored]:
    """Each node that has one number for each row of the calls behind it is compared with what those could give."""
    graph = program.graph
    behind: dict[int, tuple[NetworkCall, ...]] = {call.node: (call,) for call in calls}
    normalised: set[int] = set()
    adjusted: dict[NetworkCall, int] = {}  # its outputs as the softmax gets them, after a temperature or a mask
    found: list[Scored] = []
    for node in sorted(backward.gradients.keys() - behind.keys()):
        parents = graph[node].parents
        sources = tuple(dict.fromkeys(call for parent in parents for call in behind.get(parent, ())))
        if not sources or graph[node].layers:
            continue
        behind[node] = sources
        if graph[node].op in _NORMALISING or not normalised.isdisjoint(parents):
            normalised.add(node)
        elif len(sources) == 1 and graph.size(node) == sources[0].outputs.size and graph[node].op != "relu":
            adjusted[sources[0]] = node
        gradient = floats(backward.gradients[node])
        if node in normalised and len(gradient) == sum(call.rows for call in sources) and gradient.any():
            as_given = {call: call.node for call in sources}
            matches = list(_as_log_probs(program, node, gradient, as_given))
            if not matches and all(call in adjusted for call in sources):
                matches = list(_as_log_probs(program, node, gradient, {call: adjusted[call] for call in sources}))
            found += matches
    tables = ((node, behind[node][0]) for node in sorted(normalised) if len(behind[node]) == 1)
    return found or [scored for node, call in tables if (scored := _in_a_table(program, backward, node, call))]


def _in_a_table(program: TapedRun, backward: Backward, node: int, call: NetworkCall) -> Scored | None:
    """The log-probabilities of all the actions, of which a one-hot weight picks one in each row."""
    if program.graph.size(node) != call.outputs.size or call.outputs.shape[1] == 1:
        return None
    table, gradient = log_softmax(call.outputs), floats(backward.gradients[node]).reshape(call.outputs.shape)
    is_one_hot = gradient.any() and np.count_nonzero(gradient, axis=1).max() == 1
    if not (is_one_hot and agree(program.graph.values(node), table.ravel(), _SAME).all()):
        return None
    chosen = np.arange(call.rows), np.abs(gradient).argmax(axis=1)
    actions = chosen[1][:, None].astype(np.float64)
    return Scored(call, node, actions, table[chosen], -gradient[chosen], logits=call.outputs, logits_node=call.node)


def _as_log_probs(program: TapedRun, node: int, gradient: Floats, calls: dict[NetworkCall, int]) -> Iterator[Scored]:
    """Each call comes with the node that holds its logits."""
    values = program.graph.values(node)
    outputs = [program.graph.values(source).reshape(call.outputs.shape) for call, source in calls.items()]
    logits = as_logits(np.concatenate(outputs))
    forms: list[tuple[Mistake | None, Floats]] = [
        (None, log_softmax(logits)),
        (Softmax.SOFTMAX_TWICE, log_softmax(np.exp(log_softmax(logits)))),
    ]
    if len(logits) > 2:
        down = log_softmax(logits, axis=0)
        forms += [(Softmax.SOFTMAX_OVER_BATCH, down), (Softmax.SOFTMAX_OVER_BATCH, log_softmax(down))]
    for mistake, table in forms:
        for shown, weights, is_probability in [
            (table, -gradient, False),
            (-table, gradient, False),
            (np.exp(table), -gradient * values, True),
        ]:
            gaps = np.abs(shown - values[:, None])
            if (gaps.min(axis=1) < _SAME).all():
                actions = gaps.argmin(axis=1)
                log_probs = table[np.arange(len(table)), actions]
                ends = np.cumsum([call.rows for call in calls])
                for call, end in zip(calls, ends, strict=True):
                    own = slice(end - call.rows, end)
                    chosen = actions[own, None].astype(np.float64)
                    yield Scored(
                        call,
                        node,
                        chosen,
                        log_probs[own],
                        weights[own],
                        mistake,
                        is_probability,
                        logits[own],
                        calls[call],
                    )
                return


def _gaussian(program: TapedRun, backward: Backward, call: NetworkCall) -> Scored | None:
    """A density starts from the gap between an action and the mean. Some positive node is then the deviation."""
    graph, size = program.graph, len(program.world.action_low)
    later = [node for node in graph.descendants(call.node) if node in backward.gradients]
    for gap in later:
        if graph[gap].op != "sub" or len(graph[gap].parents) != 2 or graph.size(gap) != call.rows * size:
            continue
        mean, action = sorted(graph[gap].parents, key=lambda each: _is_an_action(program, backward, each))
        if mean not in (call.node, *later) or not _is_an_action(program, backward, action):
            continue
        gaps = graph.values(gap).reshape(call.rows, size)
        taken = program.steps.action[program.steps.leaving[call.states]]
        if np.abs(gaps).max() < 1e-5 and not np.allclose(graph.values(action), taken.ravel(), atol=1e-4):
            continue  # such as a first ratio's logarithm
        uses = list(graph.with_gradient(backward, graph.descendants(gap)))
        densities = [(node, gradient) for node, gradient in uses if len(gradient) == call.rows]
        densities += [(node, gradient) for node, gradient in uses if size > 1 and len(gradient) == gaps.size]
        for mistake in (None, Gaussian.LOG_STD_TERM_MISSING):
            for node, gradient in densities:
                values = graph.values(node).reshape(call.rows, -1).sum(axis=1)
                if found := _deviation_in(program, node, values, gaps, has_its_term=mistake is None):
                    spread, squares, sign = found
                    by_part = -sign * gradient.reshape(call.rows, -1)
                    if by_part.shape[1] > 1 and _has_a_ratio_of_parts(program, backward, node):
                        mistake = Gaussian.PARTS_NOT_SUMMED
                    elif np.ptp(by_part, axis=1).max() > _SAME * np.abs(by_part).max():
                        continue  # its parts have weights of their own
                    actions = graph.values(action).reshape(call.rows, -1)
                    scored = Scored(call, node, actions, sign * values, by_part[:, 0], mistake)
                    return replace(scored, mean=mean, spread=spread, action_node=action, squares=squares)
    return None


def _has_a_ratio_of_parts(program: TapedRun, backward: Backward, node: int) -> bool:
    """Whether the log-densities of an action's parts reach `exp` without having been added up."""
    later = [program.graph[each].op for each in program.graph.descendants(node) if each in backward.gradients]
    return "exp" in later and "sum" not in later[: later.index("exp")] and "prod" not in later


def _by_torch(program: TapedRun, backward: Backward, call: NetworkCall) -> Scored | None:
    """Another of torch's own distributions, whose formula is taken on trust."""
    graph = program.graph
    for marked in reversed(graph.descendants(call.node)):
        if graph[marked].op == "log_prob" and marked in backward.gradients:
            action = graph[marked].parents[-1]
            for node, gradient in graph.with_gradient(backward, [marked, *graph.descendants(marked)]):
                if len(gradient) == call.rows and graph.size(action) % call.rows == 0:
                    actions = graph.values(action).reshape(call.rows, -1)
                    return Scored(call, node, actions, graph.values(node), -gradient, action_node=action)
    return None


def _is_an_action(program: TapedRun, backward: Backward, node: int) -> bool:
    if node not in backward.gradients:
        return True
    return any(program.graph[each].op in DRAWS for each in program.graph.ancestors(node, past_networks=False))


def _deviation_in(
    program: TapedRun, node: int, values: Floats, gaps: Floats, has_its_term: bool
) -> tuple[int, Floats, int] | None:
    """The node by which its values are a Gaussian's log-density of these gaps, the squared gaps, and their sign."""
    graph, (rows, size) = program.graph, gaps.shape
    for candidate in graph.ancestors(node, past_networks=False):
        if graph.size(candidate) not in (1, size, rows * size):
            continue
        numbers = graph.values(candidate).reshape(rows if graph.size(candidate) == rows * size else 1, -1)
        # A variance that all rows share would hide a wrong multiple in the free constant.
        may_be_a_variance = rows <= 3 or np.ptp(numbers, axis=0).all()
        for deviation in (numbers, np.exp(np.minimum(numbers, 50)), np.sqrt(numbers) * may_be_a_variance):
            if (deviation > 0).all():
                squares = ((gaps / deviation) ** 2).sum(axis=1)
                if rows > 3 and squares.max() < 0.05 and np.abs(gaps).max() > 1e-5:
                    continue  # so wide a bell would fit whatever the gaps were
                density = -squares / 2 - has_its_term * np.log(np.broadcast_to(deviation, gaps.shape)).sum(axis=1)
                for sign in (1, -1):
                    usual = [-size * math.log(2 * math.pi) / 2] + ([0.0] if has_its_term else [])
                    constants = [sign * values[0] - density[0]] if rows > 3 else usual
                    if any(agree(sign * values, density + each, _SAME).all() for each in constants):
                        return candidate, squares, sign
    return None
