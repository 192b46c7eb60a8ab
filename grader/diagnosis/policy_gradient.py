"""REINFORCE, A2C and PPO: which actions the policy is trained on, and by what each is weighted."""

from dataclasses import dataclass

import numpy as np

from grader.diagnosis import bonus, discounts, ratio, storage, traces
from grader.diagnosis.calls import Answers
from grader.diagnosis.fitting import NEGLIGIBLE, Rows, agree, fit, line_through
from grader.diagnosis.futures import Asked, Estimate
from grader.diagnosis.graph import floats
from grader.diagnosis.log_probs import Scored, log_softmax
from grader.diagnosis.program import Program
from grader.diagnosis.ratio import Weighted
from grader.diagnosis.steps import NONE, Floats, Ints
from grader.diagnosis.values import Targets, blame_a_broadcast
from grader.formats.diagnosis import Algorithm
from grader.formats.tape import NOWHERE
from grader.parts.mistakes import Actor, Advantage, Gradient, Ratio, Softmax, Storage
from grader.taped_source import OBSERVATION


@dataclass
class PolicyGradient:
    program: Program
    batches: list[Weighted]  # one for each backward pass that reaches log-probabilities
    estimates: list[Estimate]
    targets: Targets

    def read(self) -> Algorithm:
        program, report = self.program, self.program.report
        has_ratio = any(batch.ratio is not None for batch in self.batches)
        is_monte_carlo = not self.estimates
        if self._check_actions():
            self._check_probabilities()
            is_read, is_monte_carlo = self._read_advantages()
            if is_read:
                bonus.check(program, self.batches)
            self._check_freshness(has_ratio)
            if has_ratio:
                ratio.check(program, self.batches, may_judge_the_clip=is_read and not report.has(Actor.OBJECTIVE_MINIMISED))
        return "ppo" if has_ratio else "reinforce" if is_monte_carlo else "a2c"

    @property
    def trained_steps(self) -> Ints:
        return np.concatenate([batch.steps[batch.weights != 0] for batch in self.batches])

    def _check_actions(self) -> bool:
        """Returns whether the rows can be read as steps."""
        program, report, first = self.program, self.program.report, self.batches[0].scored[0]
        states = np.concatenate([batch.states[batch.weights != 0] for batch in self.batches])
        actions = np.concatenate([batch.actions[batch.weights != 0] for batch in self.batches])
        learned = storage.Learned(states, actions, first.call.place)
        if storage.is_shifted(program, learned):
            report.fault("storage", Storage.STATE_OVERWRITTEN, program.storing_place(program.steps.arriving[states], OBSERVATION))
            return False
        if not storage.check_states(program, learned):
            return False
        report.checked("objective")
        steps = self.trained_steps
        if not storage.are_the_actions_taken(program, steps, actions):
            rows = {"taken": program.steps.action[steps, 0], "scored": actions[:, 0]}
            shown = {name: column[rows["taken"] != rows["scored"]] for name, column in rows.items()}
            report.fault("objective", Actor.SCORES_ANOTHER_ACTION, _place_of_scoring(program, first), rows=shown)
        elif program.world.action_low and np.isin(actions, [*program.world.action_low, *program.world.action_high]).sum() > 3:
            report.fault("storage", Ratio.LEARNS_FROM_CLIPPED_ACTIONS, program.storing_place(steps))
        self._check_that_actions_are_drawn()
        return True

    def _check_that_actions_are_drawn(self) -> None:
        """In the first pass the policy is still the one that acted."""
        program = self.program
        first_burst = [each for each in self.batches if program.burst_time[each.backward] == program.burst_time[self.batches[0].backward]]
        fresh = self.batches if len(first_burst) == 1 else self.batches[:1]
        scored = [each for batch in fresh for each in batch.scored]
        if sum(each.call.rows for each in scored) < 40:
            return
        if program.world.action_count:
            is_fixed = all((each.actions[:, 0] == each.call.outputs.argmax(axis=1)).all() for each in scored)
        else:
            is_fixed = all(each.squares is not None and (each.squares < 1e-8).all() for each in scored)
        if is_fixed:
            head = scored[0].call.head
            acting = next((call for call in program.calls.by_head[head] if call.rows <= len(program.tape.worlds)), scored[0].call)
            program.report.fault("stepping", Actor.ACTIONS_NOT_DRAWN, acting.place)

    def _check_probabilities(self) -> None:
        program, batch = self.program, self.batches[0]
        scored, backward = batch.scored[0], program.tape.backwards[batch.backward]
        if scored.mistake:
            softmaxes = [node for node in program.graph.ancestors(scored.node, False) if program.graph[node].op in ("softmax", "logsumexp", "log_softmax")]
            place = program.graph[softmaxes[-1 if scored.mistake == Softmax.SOFTMAX_TWICE else 0] if softmaxes else scored.node].place
            program.report.fault("objective", scored.mistake, place)
        _check_chances(program, scored.call.head)
        if batch.is_probability:
            program.report.fault("objective", Softmax.PROBABILITY_FOR_LOG, program.graph[scored.node].place)
        if scored.action_node is not None and any(program.graph.with_gradient(backward, [scored.action_node])):
            program.report.fault("gradients", Gradient.ACTION_NOT_DETACHED, program.graph[scored.action_node].place)

    def _check_freshness(self, has_ratio: bool) -> None:
        """A policy gradient is true only of steps that the policy took as it is now, unless a ratio makes up for it."""
        program = self.program
        first_use: dict[int, Weighted] = {}
        for batch in self.batches:
            earlier = [first_use[step] for step in batch.steps.tolist() if step in first_use]
            first_use |= {step: batch for step in batch.steps.tolist() if step != NONE and step not in first_use}
            if len(earlier) < 4:
                continue
            if program.burst_time[earlier[0].backward] != program.burst_time[batch.backward]:
                program.report.fault("storage", Storage.OLD_ROLLOUTS_REUSED, program.storing_place(batch.steps))
            elif not has_ratio and not program.report.has(Ratio.EXP_MISSING):
                program.report.fault("objective", Ratio.RATIO_MISSING, batch.place(program))
        self._check_who_acts()

    def _check_who_acts(self) -> None:
        """When a burst begins, the policy that learns must say what the one that acted said."""
        program, steps = self.program, self.program.steps
        own = self.batches[0].scored[0].call
        others = [calls for head, calls in program.calls.by_head.items() if head != own.head and calls[0].weights.isdisjoint(program.optimised)]
        if (Answers(program.calls.by_head[own.head]).latest(steps.state[self.trained_steps], steps.time[self.trained_steps]) != NONE).any():
            return
        openings = {program.burst_time[batch.backward]: batch for batch in reversed(self.batches)}
        for calls in others:
            answers = Answers(calls)
            for batch in openings.values():
                entries = answers.latest(batch.states, steps.time[batch.steps])
                learning = np.concatenate([each.call.outputs for each in batch.scored])
                if (entries == NONE).any() or answers.outputs.shape[1] != learning.shape[1]:
                    break
                if np.abs(answers.outputs[entries] - learning).max() < 1e-4:
                    continue
                shapes = [sorted(program.tape.weights[weight].shape for weight in each.weights) for each in (own, calls[0])]
                if shapes[0] == shapes[1] and self._was_ever_a_copy(answers):
                    program.report.fault("stepping", Actor.ACTS_WITH_THE_FIRST_POLICY, calls[-1].place)

    def _was_ever_a_copy(self, answers: Answers) -> bool:
        batch = self.batches[0]
        entries = answers.latest(batch.states, self.program.steps.time[batch.steps])
        learning = np.concatenate([each.call.outputs for each in batch.scored])
        is_unchanged = not any(answers.weights & change.after.keys() for change in self.program.tape.changes)
        return bool(np.abs(answers.outputs[entries] - learning).max() < 1e-4) and is_unchanged

    # The advantages.

    def _rows(self, values: list[Floats]) -> Rows:
        parts = [Rows(batch.steps, own, np.full(len(own), batch.backward), np.zeros(len(own), np.int64)) for batch, own in zip(self.batches, values, strict=True)]
        rows = Rows.joined(parts)
        return rows.where((rows.step != NONE) & np.isfinite(rows.value) & (rows.value != 0))

    def _signals(self) -> list[Rows]:
        """The weights as a mean and as a sum would give them, and as they stood before any normalising."""
        signals = [
            self._rows([batch.weights * np.count_nonzero(batch.states >= 0) for batch in self.batches]),
            self._rows([batch.weights for batch in self.batches]),
        ]
        if any(batch.raw is not None for batch in self.batches):
            signals.insert(0, self._rows([np.nan * batch.weights if batch.raw is None else batch.raw for batch in self.batches]))
        return [rows for rows in signals if len(rows)]

    def _read_advantages(self) -> tuple[bool, bool]:
        """Whether they were read, and whether they are made of whole episodes' rewards."""
        program, signals = self.program, self._signals()
        if signals and self._follow_from_the_critic(self._rows([batch.weights for batch in self.batches])):
            return True, self.targets.is_monte_carlo
        for with_rivals in (False, True):
            for rows in signals:
                for weighted in self._undiscounted(rows) if not with_rivals else [rows]:
                    if found := traces.find(program, weighted, self.estimates, is_advantage=True, with_rivals=with_rivals):
                        is_monte_carlo = traces.judge(found, self.estimates)
                        if found.mistake is None:
                            self._judge_signs(found.fit.usual("reward"), found.baseline_share)
                        return True, is_monte_carlo
        if signals and self._is_whole_return(signals[-1]):
            return True, True
        if not blame_a_broadcast(program, {len(batch.steps) for batch in self.batches}) and not self._is_baseline_alone(signals):
            place = program.report.in_words(self.batches[0].place(program))
            program.report.unread(f"The weights of its log-probabilities{place} fit no advantage that is known, right or wrong.")
        return False, not self.estimates

    def _undiscounted(self, rows: Rows) -> list[Rows]:
        """The textbook's REINFORCE also weights step t by gamma^t."""
        ages = self.program.steps.age[rows.step]
        return [rows, *(rows.with_values(rows.value / gamma**ages) for gamma in discounts.named(self.program, "gamma"))]

    def _follow_from_the_critic(self, rows: Rows) -> bool:
        """Most advantages are the critic's target less its estimate, and then they share its reading."""
        program, critic = self.program, self.targets.rows
        if critic is None:
            return False
        both = Rows.joined([critic, rows])
        ours = np.arange(len(both)) >= len(critic)
        values = np.where(ours, np.nan, both.value)
        for groups in (both.backward, np.searchsorted(program.burst_time, program.burst_time[both.backward])):
            targets = traces.of_steps(both, groups, both.step, values)[ours]
            everywhere = np.ones(len(rows), bool)
            for estimate in self.estimates:
                columns = {"target": targets, "value": estimate.values(Asked(rows, program.steps.state[rows.step]))}
                found = fit(rows.value, columns, everywhere) or fit(rows.value, columns, everywhere, rows.backward)
                if found and abs(slope := found.usual("target")) > NEGLIGIBLE * abs(found.usual("value")):
                    self._note_normalising(found.of("constant")[found.used] / slope)
                    if self.targets.recursion and not self.targets.is_monte_carlo:
                        recursion = self.targets.recursion
                        if abs(recursion.decay) > NEGLIGIBLE and recursion.mistake is None:
                            discounts.judge_lambda(program, recursion.gamma, recursion.lam, recursion.sum_place)
                    if not program.report.has(Advantage.CRITIC_LEARNS_ADVANTAGES):
                        self._judge_signs(slope, found.usual("value") / abs(slope))
                    return True
        return False

    def _note_normalising(self, constants: Floats) -> None:
        if np.abs(constants).max() > NEGLIGIBLE:
            self.program.report.choice("normalised advantages")

    def _judge_signs(self, slope: float, baseline_share: float) -> None:
        program, report, batch = self.program, self.program.report, self.batches[0]
        is_in_the_advantage = baseline_share > NEGLIGIBLE and batch.raw is not None and batch.raw_sign > 0
        made = program.first_made(batch.raw) if is_in_the_advantage and batch.raw is not None else NOWHERE
        place = batch.place(program) if made == NOWHERE else made
        if slope < 0:
            report.fault("objective", Actor.OBJECTIVE_MINIMISED, place)
        elif baseline_share > NEGLIGIBLE:
            report.fault("targets", Advantage.BASELINE_ADDED, place)
        elif baseline_share > -NEGLIGIBLE / 10 and self.targets.rows is not None:
            report.fault("targets", Advantage.NO_BASELINE, batch.place(program))
        report.setting("advantage", self._in_words(baseline_share))

    def _in_words(self, baseline_share: float) -> str:
        lam = self.program.report.diagnosis.settings.get("lambda")
        if isinstance(lam, float) and lam < 0.999:
            return "GAE"
        return "the return, less V(s)" if abs(baseline_share) > NEGLIGIBLE / 10 else "the return"

    def _is_whole_return(self, rows: Rows) -> bool:
        """The first REINFORCE weights every step of an episode by that episode's whole return."""
        program, steps = self.program, self.program.steps
        episodes, first = np.unique(steps.episode[rows.step], return_index=True)
        if np.abs(rows.value - rows.value[first][np.searchsorted(episodes, steps.episode[rows.step])]).max() > 1e-6:
            return False
        for gamma in [*discounts.named(program, "gamma"), 1.0]:
            totals = np.bincount(steps.episode[:-1], steps.reward[:-1] * gamma ** steps.age[:-1])[episodes]
            if line := line_through(rows.value[first], totals):
                program.report.checked("targets")
                program.report.choice("each episode's whole return as the weight of all its steps")
                program.report.setting("gamma", gamma)
                self._judge_signs(line[0], 0.0)
                return True
        return False

    def _is_baseline_alone(self, signals: list[Rows]) -> bool:
        for rows in signals[-1:]:
            for estimate in self.estimates:
                values = estimate.values(Asked(rows, self.program.steps.state[rows.step]))
                if fit(rows.value, {"value": values}, np.ones(len(rows), bool), rows.backward):
                    self.program.report.fault("targets", Advantage.VALUE_AS_WEIGHT, self.batches[0].place(self.program))
                    return True
        return False


def _place_of_scoring(program: Program, scored: Scored) -> int:
    """Where the log-probability is taken or, if that is inside the network, where the network is called."""
    taken, called = program.graph[scored.node].place, scored.call.place
    return taken if program.source.at(taken) in program.source.beside(called) else called


def _check_chances(program: Program, head: int) -> None:
    """Actions must be drawn by the same probabilities that are trained."""
    for node in (node for node in program.tape.nodes if node.op == "chances"):
        calls = (program.calls.by_node.get(parent) for parent in reversed(node.parents))
        call = next((each for each in calls if each and each.head == head), None)
        if call and len(node.data) == 4 * call.outputs.size:
            right = np.exp(log_softmax(call.outputs))
            chances, twice = floats(node.data).reshape(right.shape), np.exp(log_softmax(right))
            if agree(chances, twice, 1e-5).all() and not agree(chances, right, 1e-3).all():
                rows = {"your chance of action 0": chances[:, 0], "right": right[:, 0]}
                program.report.fault("objective", Softmax.SOFTMAX_TWICE, node.place, rows=rows)


def weighted(program: Program, scored: dict[int, list[Scored]]) -> list[Weighted]:
    return [Weighted(program, backward, own) for backward, own in scored.items() if own]
