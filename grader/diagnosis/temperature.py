"""SAC's learned weight of the entropy, alpha."""

from collections.abc import Iterator

import numpy as np

from grader.diagnosis import squashing
from grader.diagnosis.fitting import line_through
from grader.diagnosis.graph import floats
from grader.diagnosis.log_probs import log_softmax
from grader.diagnosis.program import TapedRun
from grader.formats.tape import NOWHERE, Backward
from grader.parts.mistakes import Temperature

_FEWEST_PASSES = 7


def check(program: TapedRun) -> None:
    """Alpha must rise when the log-probabilities rise above the target, which is minus the entropy that is wanted."""
    graph, report = program.graph, program.report
    for backward, loose in _passes_into_it(program):
        report.choice("a learned temperature")
        products = [
            node
            for node in graph.descendants(*loose)
            if graph[node].op == "mul" and len(graph[node].parents) == 2 and node in backward.gradients
        ]
        gaps = [
            parent
            for node in products
            for parent in graph[node].parents
            if parent not in backward.gradients and program.calls.behind(parent)
        ]
        on_its_way = (
            {*graph.ancestors(products[0]), products[0], *graph.descendants(products[0])} if products else set()
        )
        has_other_terms = not on_its_way.issuperset(backward.gradients)
        if not gaps or has_other_terms:
            return
        slope, constant = _in_log_probabilities(program, gaps[0])
        gap, pull = graph.values(gaps[0]).mean(), floats(backward.gradients[loose[0]])[0]
        if slope and abs(gap) > 1e-3 and pull / gap * slope > 0:
            report.fault("entropy", Temperature.TEMPERATURE_SIGN_FLIPPED, graph[products[0]].place)
        elif slope and abs(constant / slope - len(program.world.action_low)) < 1e-3:
            report.fault("entropy", Temperature.TARGET_ENTROPY_POSITIVE, graph[gaps[0]].place)
        elif slope:
            report.setting("target entropy", round(constant / slope, 3))
        return


def check_of_discrete_actions(program: TapedRun, policy_head: int) -> None:
    """Alpha's gradient must rise with the policy's entropy, which differs a little from batch to batch."""
    pulls, entropies, place = [], [], NOWHERE
    for backward, loose in _passes_into_it(program):
        program.report.choice("a learned temperature")
        earlier = [call for call in program.calls.by_head[policy_head] if call.time < backward.time and call.rows > 8]
        if earlier:
            logs = log_softmax(earlier[-1].outputs)
            entropies.append(-(np.exp(logs) * logs).sum(axis=1).mean())
            pulls.append(floats(backward.gradients[loose[0]])[0])
            place = program.graph[max(backward.gradients)].place
    if len(pulls) >= _FEWEST_PASSES and np.corrcoef(np.diff(pulls), np.diff(entropies))[0, 1] < -0.95:
        program.report.fault("entropy", Temperature.TEMPERATURE_SIGN_FLIPPED, place)


def _passes_into_it(program: TapedRun) -> Iterator[tuple[Backward, list[int]]]:
    """Those that train a lone number and no network, each with that number's nodes."""
    graph = program.graph
    for _, backward in program.passes:
        loose = [node for node in backward.gradients if graph[node].weight != NOWHERE and graph.size(node) == 1]
        if loose and not program.calls_in(backward):
            yield backward, loose


def _in_log_probabilities(program: TapedRun, node: int) -> tuple[float, float]:
    """The node as a straight line in the program's own log-probabilities, or a slope of 0 if that cannot be told."""
    graph = program.graph
    earlier = graph.ancestors(node, past_networks=False)
    draw = squashing.draw_among(program, earlier, graph.size(node))
    for candidate in earlier if draw else ():
        multiple = squashing.multiple_of_log_probability(program, candidate, draw) if draw else None
        if multiple and (line := line_through(graph.values(node), graph.values(candidate) / multiple)):
            return line
    return 0.0, 0.0
