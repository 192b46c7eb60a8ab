"""The weight of each action in one backward pass, and PPO's ratio, which lies between the two."""

from functools import cached_property

import numpy as np

from grader.diagnosis.calls import HeadOutputs
from grader.diagnosis.fitting import agree, line_through
from grader.diagnosis.graph import floats
from grader.diagnosis.log_probs import Scored
from grader.diagnosis.program import TapedRun
from grader.diagnosis.steps import NONE, Flags, Floats
from grader.parts.mistakes import Actor, Ratio


class Weighted:
    """The rows of one backward pass, each with what its ratio, or else its log-probability, is multiplied by."""

    def __init__(self, program: TapedRun, backward: int, scored: list[Scored]) -> None:
        self.backward, self.scored = backward, scored
        self._program, self._pass = program, program.tape.backwards[backward]
        self.ratio: int | None = self._find_ratio(scored[0])
        if self.ratio is not None:
            self.scored = scored = (
                scored[-1:] if self._find_ratio(scored[-1]) == self.ratio and len(scored) == 2 else scored[:1]
            )
        self.states = np.concatenate([each.call.states for each in scored])
        self.steps = np.where(self.states >= 0, program.steps.leaving[self.states], NONE)
        self.actions = np.concatenate([each.actions for each in scored])
        self.log_probs = np.concatenate([each.log_probs for each in scored])
        self.log_weights = np.concatenate([each.weights for each in scored])
        self.is_probability = scored[0].is_probability and self.ratio is None
        if self.ratio is not None and agree(program.graph.values(self.ratio), np.exp(self.log_probs)).all():
            self.is_probability, self.ratio = True, None
        if self.ratio is not None:
            self.weights = -floats(self._pass.gradients[self.ratio])
        else:
            self.weights = self.log_weights / (np.exp(self.log_probs) if self.is_probability else 1)
        self.raw: Floats | None = None  # the advantages before they were normalised, and their sign in the loss
        self.raw_sign = 1.0
        self.advantages: Floats | None = None  # as the loss has them, the clipped rows' too
        self._find_advantages()

    def _find_ratio(self, scored: Scored) -> int | None:
        graph = self._program.graph
        later = [node for node in graph.descendants(scored.node) if node in self._pass.gradients]
        ratios = [
            node
            for node in later
            if graph.size(node) == scored.call.rows > 1
            and (graph[node].op == "exp" or (graph[node].op == "div" and len(graph[node].parents) == 2))
            and all(graph.size(parent) == scored.call.rows for parent in graph[node].parents)
        ]
        is_a_quotient = len(ratios) > 1 and ratios[0] in graph[ratios[1]].parents
        return (ratios[1] if is_a_quotient else ratios[0]) if ratios else None

    def _find_advantages(self) -> None:
        """They are the nodes, not made from the policy, of which the weights are a straight line."""
        graph, is_weighted = self._program.graph, self.weights != 0
        own = {each.node for each in self.scored}
        from_policy = own | set(graph.descendants(*own))
        partners = {parent for node in from_policy if node in self._pass.gradients for parent in graph[node].parents}
        sources = partners - from_policy - {parent for node in own for parent in graph[node].parents}
        near = [node for node in sources if graph.size(node) == len(self.weights)]
        for node in sorted({*near, *(each for one in near for each in graph.ancestors(one, past_networks=False))}):
            if graph.size(node) == len(self.weights):
                values = graph.values(node)
                if line := line_through(self.weights[is_weighted], values[is_weighted]):
                    if self.raw is None:
                        self.raw, self.raw_sign = (
                            np.where(self.steps != NONE, values * np.sign(line[0]), np.nan),
                            float(np.sign(line[0])),
                        )
                    self.advantages = line[0] * values + line[1]

    @cached_property
    def has_a_kl_penalty(self) -> bool:
        """Whether a statement that helps to make the loss speaks of one."""
        places = {self._program.graph[node].place for node in self._pass.gradients}
        return any(self._program.source.says(place, r"(?i)(?<![a-z])kld?(?![a-z])") for place in places)

    def place(self, program: TapedRun) -> int:
        """Of the statement in which the policy meets its weights."""
        graph, start = program.graph, self.scored[0].node if self.ratio is None else self.ratio
        products = (graph[node] for node in graph.descendants(start) if node in self._pass.gradients)
        return next(
            (node.place for node in products if node.op in ("mul", "dot", "matmul") and len(node.parents) == 2),
            self._pass.place,
        )


def check(program: TapedRun, batches: list[Weighted]) -> bool:
    """Returns whether it is a ratio of the new policy to a fixed old one, so that its clip can be judged."""
    batches = [batch for batch in batches if batch.ratio is not None]
    if not _check_form(program, batches[0]):
        return False
    _check_old_policy(program, batches)
    return not program.report.has(Ratio.OLD_POLICY_RECOMPUTED)


def _check_form(program: TapedRun, batch: Weighted) -> bool:
    assert batch.ratio is not None
    ratios, place = program.graph.values(batch.ratio), program.graph[batch.ratio].place
    if agree(batch.log_weights, batch.weights * ratios, 1e-6).all() or not batch.log_weights.any():
        return True
    if agree(batch.log_weights, -batch.weights * ratios, 1e-6).all():
        program.report.fault("objective", Ratio.RATIO_INVERTED, place)
    elif batch.scored[0].is_probability and program.graph[batch.ratio].op == "exp":
        program.report.fault("objective", Ratio.PROBABILITIES_SUBTRACTED, place)
    elif program.graph[batch.ratio].op == "div" and not batch.scored[0].is_probability:
        program.report.fault("objective", Ratio.LOGARITHMS_DIVIDED, place)
    else:
        return True  # another term, such as an estimate of the entropy, uses the log-probabilities too
    return False


def _check_old_policy(program: TapedRun, batches: list[Weighted]) -> None:
    """Where the policy still says what it said when it acted, the ratio must be 1. Where it does not, it cannot be."""
    head, steps = batches[0].scored[0].call.head, program.steps
    acting = [
        HeadOutputs(calls)
        for calls in program.calls.by_head.values()
        if calls[0].outputs.shape[1] == batches[0].scored[0].call.outputs.shape[1]
    ]
    acting.sort(key=lambda answers: answers.head != head)
    olds: dict[tuple[int, int], float] = {}
    for batch in batches:
        assert batch.ratio is not None
        ratios, outputs, place = (
            program.graph.values(batch.ratio),
            batch.scored[0].call.outputs,
            program.graph[batch.ratio].place,
        )
        said = (answers.outputs[answers.latest(batch.states, steps.time[batch.steps])] for answers in acting)
        gaps = np.fmin.reduce([np.abs(each - outputs).max(axis=1) for each in said])
        is_real = batch.steps != NONE
        is_off: Flags = (gaps < 1e-5) & is_real & (np.abs(ratios - 1) > 5e-3 + _rounding(program, batch.scored[0]))
        if is_off.sum() > max(1, is_real.sum() / 10) and (gaps[is_real] < 1e-5).mean() > 0.9 and batch is batches[0]:
            rows = {"your ratio": ratios[is_off], "right": np.ones(is_off.sum())}
            if not program.report.has(Ratio.LEARNS_FROM_CLIPPED_ACTIONS, Actor.SCORES_ANOTHER_ACTION):
                program.report.fault("objective", Ratio.OLD_PROBABILITY_WRONG, place, rows=rows)
        burst, implied = int(program.burst_time[batch.backward]), batch.log_probs - np.log(np.maximum(ratios, 1e-30))
        moved = [
            abs(olds[burst, step] - old) > 1e-2
            for step, old in zip(batch.steps.tolist(), implied, strict=True)
            if (burst, step) in olds and step != NONE
        ]
        olds |= {(burst, step): old for step, old in zip(batch.steps.tolist(), implied, strict=True)}
        is_always_one = (
            (gaps[is_real] > 1e-3).mean() > 0.9
            and agree(ratios, 1.0, 1e-5).all()
            and batch.backward > batches[0].backward
        )
        opening = next(other for other in batches if program.burst_time[other.backward] == burst)
        has_learned = program.has_stepped(batch.scored[0].call.weights, opening.backward, batch.backward)
        has_moved = len(moved) > 3 and np.mean(moved) > 0.5 and program.world.action_count
        if has_learned and (is_always_one or has_moved) and not program.report.has(Ratio.OLD_PROBABILITY_WRONG):
            program.report.fault("objective", Ratio.OLD_POLICY_RECOMPUTED, place)


def _rounding(program: TapedRun, scored: Scored) -> Floats | float:
    """How far float32's error in a mean moves a log-density. For a very narrow Gaussian that is far."""
    if scored.mean is None or scored.squares is None:
        return 0.0
    gaps = np.abs(scored.actions - program.graph.values(scored.mean).reshape(scored.actions.shape)).max(axis=1)
    return np.asarray(1e-5 * scored.squares / (gaps + 1e-12))
