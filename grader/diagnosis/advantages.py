"""What a policy gradient weights each action by: a return, an advantage, or a mistake for one."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from grader.diagnosis import discounts, trace_faults, traces
from grader.diagnosis.fitting import NEGLIGIBLE, Rows, fit, line_through
from grader.diagnosis.futures import Asked, Estimate
from grader.diagnosis.program import TapedRun
from grader.diagnosis.ratio import Weighted
from grader.diagnosis.steps import NONE, Floats
from grader.diagnosis.values import Targets, blame_a_broadcast
from grader.formats.tape import NOWHERE
from grader.parts.mistakes import Actor, Advantage

_ALIKE = 0.6  # a correlation
_RETURNS_SOUGHT = 150  # since the tape holds only a statement's first runs


@dataclass
class Advantages:
    program: TapedRun
    batches: list[Weighted]  # one for each backward pass that reaches log-probabilities
    estimates: list[Estimate]
    targets: Targets

    def _rows(self, values: list[Floats]) -> Rows:
        parts = [
            Rows(batch.steps, own, np.full(len(own), batch.backward), np.zeros(len(own), np.int64))
            for batch, own in zip(self.batches, values, strict=True)
        ]
        rows = Rows.joined(parts)
        return rows.where((rows.step != NONE) & np.isfinite(rows.value) & (rows.value != 0))

    def _signals(self) -> list[Rows]:
        """The weights as a mean and as a sum would give them, and as they stood before any normalising."""
        signals = [
            self._rows([batch.weights * np.count_nonzero(batch.states >= 0) for batch in self.batches]),
            self._rows([batch.weights for batch in self.batches]),
        ]
        if any(batch.raw is not None for batch in self.batches):
            signals.insert(
                0, self._rows([np.nan * batch.weights if batch.raw is None else batch.raw for batch in self.batches])
            )
        return [rows for rows in signals if len(rows)]

    def read(self) -> tuple[bool, bool]:
        """Whether they were read, and whether they are made of whole episodes' rewards."""
        program, signals = self.program, self._signals()
        as_they_are = self._rows([batch.weights for batch in self.batches])
        if signals and any(map(self._follow_from_the_critic, self._undiscounted(as_they_are))):
            return True, self.targets.is_monte_carlo
        for with_rivals in (False, True):
            for rows in signals:
                for weighted in self._undiscounted(rows) if not with_rivals else [rows]:
                    if found := traces.find(
                        program, weighted, self.estimates, is_advantage=True, with_rivals=with_rivals
                    ):
                        is_monte_carlo = trace_faults.judge(found, self.estimates)
                        if found.mistake is None:
                            self._judge_signs(found.fit.usual("reward"), found.baseline_share)
                        return True, is_monte_carlo
        if signals and any(map(self._follow_plain_returns, signals[-2:][::-1])):
            return True, True
        is_broadcast = blame_a_broadcast(program, {len(batch.steps) for batch in self.batches})
        if not (is_broadcast or self._is_baseline_alone(signals) or any(map(self._are_not_paired, signals[:1]))):
            place = program.report.in_words(self.batches[0].place(program))
            program.report.unread(
                f"The weights of its log-probabilities{place} fit no advantage that is known, right or wrong."
            )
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
            is_fixed = np.ptp(constants) < NEGLIGIBLE / 10
            self.program.report.choice("a constant added to its advantages" if is_fixed else "normalised advantages")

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
        recursion = self.targets.recursion
        if lam is None and recursion and abs(recursion.decay) <= NEGLIGIBLE and abs(baseline_share) > NEGLIGIBLE / 10:
            return "the TD error"
        return "the return, less V(s)" if abs(baseline_share) > NEGLIGIBLE / 10 else "the return"

    def _follow_plain_returns(self, rows: Rows) -> bool:
        """For weights that no recursion fits: an episode's whole return, or returns less a baseline that is no network.

        Such a baseline cannot be known. So the program must have made the right returns, and its weights follow them.
        """
        program, steps, report = self.program, self.program.steps, self.program.report
        episodes = steps.episode[rows.step]
        _, first, members = np.unique(episodes, return_index=True, return_inverse=True)
        is_whole = np.abs(rows.value - rows.value[first][members]).max() < 1e-6
        rows = rows.where(first) if is_whole else rows
        for gamma in [*discounts.named(program, "gamma"), 1.0]:
            returns = steps.returns(gamma)[steps.episode[rows.step] if is_whole else rows.step]
            is_exact = line_through(rows.value, returns) is not None
            likeness = float(np.corrcoef(rows.value, returns)[0, 1])
            has_a_baseline = not self.estimates and len(rows) > 3 and abs(likeness) > _ALIKE
            if is_exact or (has_a_baseline and program.has_made(returns[np.argsort(rows.step)[:_RETURNS_SOUGHT]])):
                report.checked("targets")
                if is_whole:
                    report.choice("each episode's whole return as the weight of all its steps")
                else:
                    discounts.judge_gamma(program, gamma, partial(program.first_made, returns))
                if not is_exact:
                    report.choice("a baseline that is no network, whose form was not checked")
                report.setting("gamma", gamma)
                self._judge_signs(likeness, 0.0)
                return True
        return False

    def _are_not_paired(self, rows: Rows) -> bool:
        """Whether the epochs of one update hand the same numbers to other steps each time."""
        own = rows.where(self.program.burst_time[rows.backward] == self.program.burst_time[rows.backward[0]])
        pairs = set(zip(own.step.tolist(), own.value.astype(np.float32).tolist(), strict=True))
        steps, values = (len(set(each)) for each in zip(*pairs, strict=True))
        first = own.value[own.backward == own.backward[0]]
        if len(np.unique(first)) < max(16, 0.9 * len(first)) or len(pairs) < 1.5 * max(steps, values):
            return False
        self.program.report.fault("objective", Advantage.ADVANTAGES_NOT_PAIRED, self.batches[0].place(self.program))
        return True

    def _is_baseline_alone(self, signals: list[Rows]) -> bool:
        for rows in signals[-1:]:
            for estimate in self.estimates:
                values = estimate.values(Asked(rows, self.program.steps.state[rows.step]))
                if fit(rows.value, {"value": values}, np.ones(len(rows), bool), rows.backward):
                    self.program.report.fault("targets", Advantage.VALUE_AS_WEIGHT, self.batches[0].place(self.program))
                    return True
        return False
