"""SAC's learned weight of the entropy, alpha."""

from grader.diagnosis import squashing
from grader.diagnosis.fitting import line_through
from grader.diagnosis.graph import floats
from grader.diagnosis.program import TapedRun
from grader.formats.tape import NOWHERE
from grader.parts.mistakes import Temperature


def check(program: TapedRun) -> None:
    """Alpha must rise when the log-probabilities rise above the target, which is minus the entropy that is wanted."""
    graph, report = program.graph, program.report
    for _, backward in program.passes:
        loose = [node for node in backward.gradients if graph[node].weight != NOWHERE and graph.size(node) == 1]
        if not loose or program.calls_in(backward):
            continue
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
