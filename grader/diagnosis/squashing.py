"""A Gaussian draw that is squashed by tanh, and the entropy term that SAC makes of its log-probability."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from grader.diagnosis.calls import NetworkCall
from grader.diagnosis.fitting import CONSTANT, NEGLIGIBLE, Fit, fit, line_through
from grader.diagnosis.graph import DRAWS
from grader.diagnosis.program import TapedRun
from grader.diagnosis.steps import Flags, Floats
from grader.formats.tape import NOWHERE, Backward
from grader.parts.mistakes import Squashing

_UNSATURATED = 1.5  # beyond it, the small constant that programs add inside the logarithm begins to show


@dataclass
class Draw:
    """mean + deviation * noise, where the deviation is learned."""

    node: int
    values: Floats
    means: Floats
    deviations: Floats
    steepness: float = 1.0  # of what squashes it. A sigmoid is a tanh of half the draw, moved and scaled.

    def density_of(self, values: Floats) -> Floats:
        return np.asarray((-(((values - self.means) / self.deviations) ** 2) / 2 - np.log(self.deviations)).sum(axis=1))

    @property
    def squashed(self) -> Floats:
        return np.tanh(self.steepness * self.values)

    @property
    def correction(self) -> Floats:
        inner = self.steepness * self.values
        return np.asarray((2 * (np.log(2) - inner - np.logaddexp(0, -2 * inner))).sum(axis=1))

    @property
    def guard(self) -> Floats:
        """How much a small constant inside the correction's logarithm adds to it."""
        return np.asarray((np.cosh(np.minimum(np.abs(self.steepness * self.values), 20)) ** 2).sum(axis=1))

    @property
    def is_moderate(self) -> Flags:
        """The rows in which neither rounding nor a guard against log(0) can show."""
        return np.asarray(((np.abs(self.values) < _UNSATURATED) & (self.deviations > 1e-2)).all(axis=1))


class EntropyTerm(NamedTuple):
    """A node that is a multiple of the log-probability, plus a constant."""

    node: int
    multiple: float
    constant: float


def draw_behind(program: TapedRun, call: NetworkCall) -> Draw | None:
    """The draw that gave a critic's call its actions."""
    earlier = program.graph.ancestors(call.node, past_networks=False)
    draw = draw_among(program, earlier, call.rows)
    is_sigmoid = draw and any(program.graph[node].op == "sigmoid" for node in earlier if node > draw.node)
    return replace(draw, steepness=0.5) if draw and is_sigmoid else draw


def draw_among(program: TapedRun, nodes: list[int], rows: int) -> Draw | None:
    graph = program.graph
    for node in reversed(nodes):
        parents = graph[node].parents
        if graph[node].op == "normal" and len(parents) == 2:
            mean, deviation = parents
        elif noisy := _noisy_sum(program, node):
            mean, deviation = noisy
        else:
            continue
        if _is_learned(program, deviation) and rows > 1 and graph.size(node) % rows == 0:
            values, means = (graph.values(each).reshape(rows, -1) for each in (node, mean))
            deviations = np.broadcast_to(graph.values(deviation).reshape(graph[deviation].shape), graph[node].shape)
            return Draw(node, values, means, deviations.reshape(values.shape))
    return None


def _noisy_sum(program: TapedRun, node: int) -> tuple[int, int] | None:
    """The mean and the deviation, if the node is mean + deviation * noise."""
    graph, parents = program.graph, program.graph[node].parents
    if graph[node].op == "addcmul":
        sums = [(parents[0], parents[1:])]
    elif graph[node].op == "add" and len(parents) == 2:
        sums = [(mean, graph[other].parents) for mean, other in (parents, parents[::-1]) if graph[other].op == "mul"]
    else:
        return None
    for mean, factors in sums:
        deviations = [each for each in factors if not _is_noise(program, each)]
        if len(factors) == 2 and len(deviations) == 1:
            return mean, deviations[0]
    return None


def _is_noise(program: TapedRun, node: int) -> bool:
    """A draw, perhaps in another shape or type."""
    while program.graph[node].op not in DRAWS and len(program.graph[node].parents) == 1:
        node = program.graph[node].parents[0]
    return program.graph[node].op in DRAWS


def _is_learned(program: TapedRun, node: int) -> bool:
    earlier = (program.graph[each] for each in program.graph.ancestors(node, past_networks=False))
    return any(each.head != NOWHERE or each.weight != NOWHERE for each in earlier)


def _from_the_policy_alone(program: TapedRun, call: NetworkCall) -> tuple[list[int], set[int]]:
    """The nodes made from the policy that neither feed this critic nor come from one, and those that come from one."""
    graph = program.graph
    policies = program.calls.behind(call.node) or program.calls.just_before(call)
    made = graph.descendants(*(each.node for each in policies))
    critics = [call.node, *(child for node in made for child in graph.children[node] if graph[child].layers)]
    valued = set(graph.descendants(*critics))
    inputs = {node for each in critics for node in graph.ancestors(each, past_networks=False)}
    return [node for node in made if node not in valued and node not in inputs], valued


def term_in_a_target(program: TapedRun, call: NetworkCall) -> int | None:
    """The last node made from the policy alone that joins this critic's values.

    Where the target is made in NumPy nothing is seen to join, so it is the last that is a log-density.
    """
    graph = program.graph
    alone, valued = _from_the_policy_alone(program, call)
    latest_first = [node for node in reversed(alone) if graph.size(node) == call.rows]
    if joining := [node for node in latest_first if not valued.isdisjoint(graph.children[node])]:
        return joining[0]
    draw = draw_behind(program, call) if latest_first else None
    return next((node for node in latest_first if draw and _as_a_density(graph.values(node), draw, draw.values)), None)


def rest_of_the_loss(program: TapedRun, call: NetworkCall, backward: Backward) -> list[int]:
    """The nodes through which an actor's loss gives the policy a gradient, other than by way of a critic."""
    graph = program.graph
    passing = {each.node for each in program.calls.behind(call.node) or program.calls.just_before(call)}
    for node in graph.descendants(*passing):
        if node in backward.gradients and not passing.isdisjoint(graph[node].parents):
            passing.add(node)
    alone = [node for node in _from_the_policy_alone(program, call)[0] if node in passing]
    return [node for node, _ in graph.with_gradient(backward, alone)]


def term_among(program: TapedRun, call: NetworkCall, nodes: list[int]) -> int | None:
    """The one that stands for the log-probability. A loss may have other terms too, such as a penalty on the means."""
    graph, draw = program.graph, draw_behind(program, call)
    earlier = {node: graph.ancestors(node, past_networks=False) for node in nodes if graph.size(node) == call.rows}
    last = earlier.keys() - {each for ancestors in earlier.values() for each in ancestors}
    terms = [node for node in sorted(last) if any(graph[each].op in DRAWS for each in earlier[node])]
    if len(terms) > 1:
        terms = [node for node in terms if draw and multiple_of_log_probability(program, node, draw)]
    return terms[0] if len(terms) == 1 else None


def read_term(program: TapedRun, call: NetworkCall, node: int) -> EntropyTerm | None:
    """Check that the node is a multiple of the action's log-probability. None if that cannot be told."""
    draw = draw_behind(program, call)
    if draw is None or call.actions is None:
        return None
    report, values = program.report, program.graph.values(node)
    is_squashed = line_through(call.actions[:, 0], draw.squashed[:, 0]) is not None
    among = draw.is_moderate
    if among.sum() < 12 or values.std() < 1e-6:
        return None
    found = _as_a_density(values, draw, draw.values)
    elsewhere = found or _as_a_density(values, draw, draw.squashed) or _as_a_density(values, draw, call.actions)
    if elsewhere is None:
        if is_squashed:
            report.fault("entropy", Squashing.LOG_PROBABILITY_WRONG, _last_logarithm(program, node))
        return None
    is_at_the_draw, found = found is not None, elsewhere
    multiple = found.usual("density")
    right = draw.density_of(draw.values) - draw.correction * is_squashed
    rows = {"drawn": draw.values[:, 0], "yours": (values - found.usual(CONSTANT)) / multiple, "right": right}
    share = -found.usual("correction") / multiple
    if not is_at_the_draw:
        report.fault("entropy", Squashing.DENSITY_OF_THE_SQUASHED_ACTION, _density_place(program, node), rows=rows)
    elif is_squashed and abs(share) < NEGLIGIBLE:
        report.fault("entropy", Squashing.CORRECTION_MISSING, _density_place(program, node), rows=rows)
    elif is_squashed and abs(share - 1) > 10 * NEGLIGIBLE:
        mistake = Squashing.CORRECTION_ADDED if abs(share + 1) < 10 * NEGLIGIBLE else Squashing.LOG_PROBABILITY_WRONG
        report.fault("entropy", mistake, _joining_place(program, node, draw), rows=rows)
    report.checked("entropy")
    return EntropyTerm(node, multiple, found.usual(CONSTANT))


def _as_a_density(values: Floats, draw: Draw, evaluated: Floats) -> Fit | None:
    """Fit the values as the Gaussian's log-density at `evaluated`, and some share of the correction."""
    columns = {"density": draw.density_of(evaluated), "correction": draw.correction}
    found = fit(values, columns, draw.is_moderate) or fit(values, columns | {"guard": draw.guard}, draw.is_moderate)
    return found if found and abs(found.usual("density")) > 1e-9 else None


def judge_in_a_target(program: TapedRun, terms: Iterable[tuple[NetworkCall, int]], share: float, place: int) -> None:
    """`share` is the weight that a fit gave the terms, beside the critic's value."""
    if abs(share) < NEGLIGIBLE:
        judge_alpha(program, 0.0, place)
        return
    for call, node in terms:
        if term := read_term(program, call, node):
            judge_alpha(
                program,
                -share * term.multiple,
                next((program.graph[each].place for each in program.graph.children[node]), place),
            )
            return
    if not program.report.diagnosis.findings:
        program.report.unread(
            "The term that its target takes from the policy could not be matched with a Gaussian draw."
        )


def judge_alpha(program: TapedRun, alpha: float, place: int) -> None:
    if alpha == 0:
        program.report.fault("entropy", Squashing.ENTROPY_MISSING_FROM_THE_TARGET, place)
    elif alpha < 0:
        program.report.fault("entropy", Squashing.ENTROPY_SUBTRACTED_IN_THE_TARGET, place)
    else:
        program.report.setting("alpha", float(f"{alpha:.2g}"))


def _density_place(program: TapedRun, term: int) -> int:
    graph = program.graph
    squares = [node for node in graph.ancestors(term, past_networks=False) if graph[node].op in ("pow", "square")]
    return graph[squares[0] if squares else term].place


def _last_logarithm(program: TapedRun, term: int) -> int:
    graph = program.graph
    logarithms = [node for node in graph.ancestors(term, past_networks=False) if graph[node].op in ("log", "softplus")]
    return graph[logarithms[-1] if logarithms else term].place


def _joining_place(program: TapedRun, term: int, draw: Draw) -> int:
    """Where the correction meets the density."""
    earlier = program.graph.ancestors(term, past_networks=False)
    return program.graph[
        next((node for node in earlier if multiple_of_log_probability(program, node, draw)), term)
    ].place


def multiple_of_log_probability(program: TapedRun, node: int, draw: Draw) -> float | None:
    """The weight of the density in a node that holds both that and the correction."""
    if program.graph.size(node) != len(draw.values):
        return None
    found = _as_a_density(program.graph.values(node), draw, draw.values)
    return found.usual("density") if found and abs(found.usual("correction")) > NEGLIGIBLE else None
