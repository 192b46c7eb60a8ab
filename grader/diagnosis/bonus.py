"""A policy gradient's entropy bonus: the part of the gradient that its weighted log-probabilities leave."""

import numpy as np

from grader.diagnosis.graph import floats
from grader.diagnosis.log_probs import Scored, log_softmax
from grader.diagnosis.program import TapedRun
from grader.diagnosis.ratio import Weighted
from grader.diagnosis.steps import Floats
from grader.formats.tape import Backward
from grader.parts.mistakes import Entropy, Gaussian, Gradient

_STEADY = 0.2


def check(program: TapedRun, batches: list[Weighted]) -> None:
    report = program.report
    if batches[0].scored[0].mistake or report.has(Gradient.ACTION_NOT_DETACHED, Gradient.OLD_POLICY_NOT_DETACHED):
        return
    if batches[0].has_a_kl_penalty:
        return  # which would be taken for a part of the bonus
    read = _of_logits if program.world.action_count else _of_a_gaussian
    found = [(batch, bonus) for batch in batches[:12] if (bonus := read(program, batch)) is not None]
    if not found:
        if program.world.action_count:
            report.unread("Its actor's loss has a term that is neither the policy gradient nor an entropy bonus.")
        return
    report.checked("entropy")
    bonuses = np.array([bonus for _, bonus in found])
    totals = np.array([batch.log_weights.sum() for batch, _ in found])
    noise = 2e-5 * np.array([np.abs(batch.log_weights).sum() for batch, _ in found])
    if (
        not program.world.action_count
        and len(found) > 3
        and np.ptp(totals) > 20 * noise.max()
        and np.ptp(bonuses - totals) < 2 * noise.max()
    ):
        report.fault("objective", Gaussian.LOG_STD_TERM_MISSING, program.graph[found[0][0].scored[0].node].place)
    elif (bonuses < -noise).all() and (program.world.action_count or _is_steady(bonuses, [each for each, _ in found])):
        report.fault("entropy", Entropy.ENTROPY_PENALISED, _place_of_sum(program, found[0][0]))
    elif (bonuses > noise).all():
        report.choice("an entropy bonus")


def _is_steady(bonuses: Floats, batches: list[Weighted]) -> bool:
    """A bonus has one weight, in a mean or in a sum. Any other term that pulls on a deviation varies with the batch."""
    rows = np.array([len(batch.steps) for batch in batches])
    return any(np.ptp(each) < _STEADY * np.abs(each).max() for each in (bonuses, bonuses / rows))


def _of_logits(program: TapedRun, batch: Weighted) -> float | None:
    """The bonus's weight, summed over the rows."""
    gradients = program.tape.backwards[batch.backward].gradients
    logits = np.concatenate([each.logits for each in batch.scored if each.logits is not None])
    slopes = [floats(gradients[each.logits_node]) for each in batch.scored if each.logits_node is not None]
    gradient = np.concatenate(slopes).reshape(len(logits), -1)
    if gradient.shape[1] == 1:
        gradient = np.hstack([-gradient, gradient])
    logs = log_softmax(logits)
    chances = np.exp(logs)
    chosen = np.eye(logits.shape[1])[batch.actions[:, 0].astype(np.int64)]
    is_real = batch.steps >= 0
    rest = (gradient + batch.log_weights[:, None] * (chosen - chances))[is_real]
    falling = (chances * (logs - (chances * logs).sum(axis=1, keepdims=True)))[
        is_real
    ]  # the gradient of minus the entropy
    weight = (rest * falling).sum() / ((falling**2).sum() + 1e-30)
    is_explained = np.abs(rest - weight * falling).max(initial=0) <= 1e-3 * np.abs(gradient).max()
    return float(weight * is_real.sum()) if is_explained else None


def _of_a_gaussian(program: TapedRun, batch: Weighted) -> float | None:
    """A Gaussian's entropy is its log deviation plus a constant."""
    backward = program.tape.backwards[batch.backward]
    roots = {_root_of_spread(program, backward, each) for each in batch.scored}
    if None in roots:
        return None
    total = 0.0
    for node, is_logarithm in filter(None, roots):
        total += (floats(backward.gradients[node]) * (1 if is_logarithm else program.graph.values(node))).sum()
    size = batch.actions.shape[1]
    expected = sum((-each.weights * (each.squares - size)).sum() for each in batch.scored if each.squares is not None)
    return float((expected - total) / size)


def _root_of_spread(program: TapedRun, backward: Backward, scored: Scored) -> tuple[int, bool] | None:
    """The earliest node through which every use of the deviation passes, and whether it holds its logarithm."""
    graph, node = program.graph, scored.spread
    if node is None or node not in backward.gradients or scored.mean is None or scored.squares is None:
        return None
    gaps = scored.actions - graph.values(scored.mean).reshape(scored.actions.shape)
    as_is = graph.values(node).reshape(len(gaps) if graph.size(node) == gaps.size else 1, -1)
    is_logarithm = not ((as_is > 0).all() and np.allclose(((gaps / as_is) ** 2).sum(axis=1), scored.squares, 1e-3))
    if is_logarithm and not np.allclose(((gaps / np.exp(as_is)) ** 2).sum(axis=1), scored.squares, 1e-3):
        return None  # it is the variance
    while (
        len(parents := [each for each in graph[node].parents if each in backward.gradients]) >= 1
        and not graph[node].layers
    ):
        if graph[node].op == "exp" and not is_logarithm:
            node, is_logarithm = parents[0], True
        elif (
            np.isin(graph.values(node), graph.values(parents[0])).all()
            and np.isin(graph.values(parents[0]), graph.values(node)).all()
        ):
            node = parents[0]
        else:
            break
    return node, is_logarithm


def _place_of_sum(program: TapedRun, batch: Weighted) -> int:
    """Where a term that does not come from the log-probabilities is last added to one that does."""
    graph, backward = program.graph, program.tape.backwards[batch.backward]
    own = [each.node for each in batch.scored]
    weighted = set(graph.descendants(*own))
    sources = [each.call.node for each in batch.scored] + [
        node for node in backward.gradients if graph[node].weight >= 0
    ]
    from_policy = set(graph.descendants(*sources))
    others = (from_policy - weighted - set(own)) & backward.gradients.keys()
    sums = [node for node in sorted(weighted & backward.gradients.keys()) if graph[node].op in ("add", "sub")]
    joins = [node for node in sums if not others.isdisjoint(graph[node].parents)]
    return graph[joins[-1]].place if joins else backward.place
