"""The weight of each action in one backward pass, and PPO's ratio and clip, which lie between the two."""

import numpy as np

from grader.diagnosis.calls import HeadOutputs
from grader.diagnosis.fitting import agree, line_through
from grader.diagnosis.graph import floats
from grader.diagnosis.log_probs import Scored
from grader.diagnosis.program import TapedRun
from grader.diagnosis.steps import NONE, Flags, Floats
from grader.parts.mistakes import Actor, Ratio

_SURELY_CLIPPED = 0.45  # no clip is this wide
_DUAL_CLIP = 2.5  # some programs also cap so large a ratio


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

    def place(self, program: TapedRun) -> int:
        """Of the statement in which the policy meets its weights."""
        graph, start = program.graph, self.scored[0].node if self.ratio is None else self.ratio
        products = (graph[node] for node in graph.descendants(start) if node in self._pass.gradients)
        return next(
            (node.place for node in products if node.op in ("mul", "dot", "matmul") and len(node.parents) == 2),
            self._pass.place,
        )


def check(program: TapedRun, batches: list[Weighted], may_judge_the_clip: bool) -> None:
    batches = [batch for batch in batches if batch.ratio is not None]
    if _check_form(program, batches[0]):
        _check_old_policy(program, batches)
        if may_judge_the_clip and not program.report.has(Ratio.OLD_POLICY_RECOMPUTED):
            _check_clip(program, batches)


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
        if is_off.sum() > 1 and (gaps[is_real] < 1e-5).mean() > 0.9 and batch is batches[0]:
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
        is_opening = not any(
            other.backward < batch.backward and program.burst_time[other.backward] == burst for other in batches
        )
        if (is_always_one and not is_opening) or (
            len(moved) > 3 and np.mean(moved) > 0.5 and program.world.action_count
        ):
            program.report.fault("objective", Ratio.OLD_POLICY_RECOMPUTED, place)


def _rounding(program: TapedRun, scored: Scored) -> Floats | float:
    """How far float32's error in a mean moves a log-density. For a very narrow Gaussian that is far."""
    if scored.mean is None or scored.squares is None:
        return 0.0
    gaps = np.abs(scored.actions - program.graph.values(scored.mean).reshape(scored.actions.shape)).max(axis=1)
    return np.asarray(1e-5 * scored.squares / (gaps + 1e-12))


def _check_clip(program: TapedRun, batches: list[Weighted]) -> None:
    """A row must lose its gradient just where its ratio has left the clip the way that its advantage rewards."""
    graph, report = program.graph, program.report
    known = [
        (batch, batch.ratio, batch.advantages)
        for batch in batches
        if batch.ratio is not None and batch.advantages is not None
    ]
    if not known:
        report.unread("Its clip could not be read, since the advantages of the clipped rows were not found.")
        return
    is_real = np.concatenate([batch.steps != NONE for batch, _, _ in known])
    ratios = np.concatenate([graph.values(ratio) for _, ratio, _ in known])[is_real]
    advantages = np.concatenate([each * len(each) for _, _, each in known])[is_real]
    is_cut = np.concatenate([batch.weights == 0 for batch, _, _ in known])[is_real]
    is_clear = (np.abs(advantages) > 1e-4) & (ratios < _DUAL_CLIP)
    is_outward, is_inward = (is_clear & (np.sign(ratios - 1) == sign * np.sign(advantages)) for sign in (1, -1))
    is_far = np.abs(ratios - 1) > _SURELY_CLIPPED
    later = [
        graph[node]
        for node in graph.descendants(known[0][1])
        if node in program.tape.backwards[known[0][0].backward].gradients
    ]
    clamps = [node.place for node in later if node.op in ("clamp", "clip", "clamp_max", "clamp_min")]
    choices = [node.place for node in later if node.op in ("min", "max", "minimum", "maximum", "where")]
    product = known[0][0].place(program)

    def fault(mistake: Ratio, places: list[int], shown: Flags) -> None:
        rows = {
            "ratio": ratios[shown],
            "advantage": advantages[shown],
            "your weight": np.where(is_cut, 0, advantages)[shown],
        }
        rows["right"] = np.where(is_outward & (np.abs(ratios - 1) > 0.2), 0, advantages)[shown]
        report.fault("objective", mistake, [*places, product][0], rows=rows)

    cut_inward, kept_outward = is_inward & is_cut, is_outward & is_far & ~is_cut
    if (is_cut & is_clear & (np.abs(ratios - 1) < 0.01)).any():
        fault(Ratio.WRONG_LIMITS, clamps, is_cut & is_clear & (np.abs(ratios - 1) < 0.01))
    elif cut_inward.any() and not (is_outward & is_cut).any():
        fault(Ratio.MAX_FOR_MIN, choices, cut_inward)
    elif cut_inward.any() and not (cut_inward & (ratios < 1)).any() and (is_inward & is_far & (ratios < 1)).any():
        fault(Ratio.MINIMUM_OF_THE_RATIOS, choices, cut_inward)
    elif cut_inward.any():
        fault(Ratio.MINIMUM_MISSING, [], cut_inward)
    elif kept_outward.any() and is_cut.any():
        fault(Ratio.CLIPPED_ON_ONE_SIDE, clamps, kept_outward)
    elif kept_outward.sum() > 2:
        fault(Ratio.UPDATE_NOT_LIMITED, clamps or choices, kept_outward)
    elif is_cut.any():
        limits = [
            np.abs(floats(node.data) - 1).max()
            for _, ratio, _ in known
            for node in map(graph.__getitem__, graph.children[ratio])
            if node.op in ("clamp", "clip")
        ]
        report.setting("clip", float(max(limits, default=np.abs(ratios - 1)[is_cut].min())))
