"""REINFORCE, A2C and PPO: which actions the policy is trained on, and where they came from."""

from dataclasses import dataclass

import numpy as np

from grader.diagnosis import bonus, clipping, discounts, ratio, storage
from grader.diagnosis.advantages import Advantages
from grader.diagnosis.calls import HeadOutputs
from grader.diagnosis.fitting import agree
from grader.diagnosis.futures import Estimate
from grader.diagnosis.graph import floats
from grader.diagnosis.log_probs import Scored, log_softmax, scored_by_pass
from grader.diagnosis.program import TapedRun
from grader.diagnosis.ratio import Weighted
from grader.diagnosis.steps import NONE, Ints
from grader.diagnosis.values import Targets
from grader.formats.diagnosis import Algorithm
from grader.parts.mistakes import Actor, Gaussian, Gradient, Ratio, Softmax, Storage
from grader.taped_source import OBSERVATION


@dataclass
class PolicyGradient:
    program: TapedRun
    batches: list[Weighted]  # one for each backward pass that reaches log-probabilities
    estimates: list[Estimate]
    targets: Targets

    def read(self) -> Algorithm | None:
        program, report = self.program, self.program.report
        has_ratio = any(batch.ratio is not None for batch in self.batches)
        is_monte_carlo = not self.estimates
        first = self.batches[0].scored[0]
        in_its_loss = program.calls_in(program.tape.backwards[self.batches[0].backward])
        if any(first.call in program.calls.behind(call.node) for call in in_its_loss):
            return None  # its actions go on into a network, which must be a critic that was not recognised
        if first.mistake == Gaussian.PARTS_NOT_SUMMED:
            report.fault("objective", first.mistake, _place_of_scoring(program, first))
            return "ppo"
        if self._check_actions():
            is_read, is_monte_carlo = Advantages(program, self.batches, self.estimates, self.targets).read()
            if not is_read and self.batches[0].is_probability:
                return None  # it may be no policy at all
            self._check_probabilities()
            if is_read:
                bonus.check(program, self.batches)
            if is_read and not (is_monte_carlo or report.diagnosis.findings):
                discounts.check_that_lambda_counts(program)
            self._check_freshness(has_ratio, is_read)
            if (
                has_ratio
                and ratio.check(program, self.batches)
                and is_read
                and not report.has(Actor.OBJECTIVE_MINIMISED)
            ):
                clipping.check(program, self.batches)
        return "ppo" if has_ratio else "reinforce" if is_monte_carlo else "a2c"

    @property
    def trained_steps(self) -> Ints:
        return np.concatenate([batch.steps[batch.weights != 0] for batch in self.batches])

    def _check_actions(self) -> bool:
        """Returns whether the rows can be read as steps."""
        program, report, first = self.program, self.program.report, self.batches[0].scored[0]
        states = np.concatenate([batch.states[batch.weights != 0] for batch in self.batches])
        actions = np.concatenate([batch.actions[batch.weights != 0] for batch in self.batches])
        learned = storage.LearnedRows(states, actions, first.call.place)
        if storage.is_shifted(program, learned):
            report.fault(
                "storage", Storage.STATE_OVERWRITTEN, program.storing_place(program.steps.arriving[states], OBSERVATION)
            )
            return False
        if not storage.check_states(program, learned):
            return False
        report.checked("objective")
        steps = self.trained_steps
        if not storage.are_the_actions_taken(program, steps, actions):
            rows = {"taken": program.steps.action[steps, 0], "scored": actions[:, 0]}
            shown = {name: column[rows["taken"] != rows["scored"]] for name, column in rows.items()}
            report.fault("objective", Actor.SCORES_ANOTHER_ACTION, _place_of_scoring(program, first), rows=shown)
        elif (
            program.world.action_low
            and np.isin(actions, [*program.world.action_low, *program.world.action_high]).sum() > 3
        ):
            report.fault("storage", Ratio.LEARNS_FROM_CLIPPED_ACTIONS, program.storing_place(steps))
        self._check_that_actions_are_drawn()
        return True

    def _openings(self) -> list[Weighted]:
        """The first batch of each burst."""
        return list({self.program.burst_time[batch.backward]: batch for batch in reversed(self.batches)}.values())[::-1]

    def _check_that_actions_are_drawn(self) -> None:
        """In a burst's first pass the policy is still the one that acted."""
        program = self.program
        fresh = self._openings()
        scored = [each for batch in fresh for each in batch.scored]
        if sum(each.call.rows for each in scored) < 40:
            return
        if program.world.action_count:
            is_fixed = all(
                each.logits is not None and (each.actions[:, 0] == each.logits.argmax(axis=1)).all() for each in scored
            )
        else:
            is_fixed = all(each.squares is not None and (each.squares < 1e-8).all() for each in scored)
        if is_fixed:
            program.report.fault("stepping", Actor.ACTIONS_NOT_DRAWN, program.step_place(self.trained_steps))

    def _check_probabilities(self) -> None:
        program, batch = self.program, self.batches[0]
        scored, backward = batch.scored[0], program.tape.backwards[batch.backward]
        if scored.mistake:
            softmaxes = [
                node
                for node in program.graph.ancestors(scored.node, False)
                if program.graph[node].op in ("softmax", "logsumexp", "log_softmax")
            ]
            place = program.graph[
                softmaxes[-1 if scored.mistake == Softmax.SOFTMAX_TWICE else 0] if softmaxes else scored.node
            ].place
            program.report.fault("objective", scored.mistake, place)
        _check_chances(program, scored.call.head)
        if batch.is_probability:
            program.report.fault("objective", Softmax.PROBABILITY_FOR_LOG, program.graph[scored.node].place)
        if scored.action_node is not None and any(program.graph.with_gradient(backward, [scored.action_node])):
            program.report.fault("gradients", Gradient.ACTION_NOT_DETACHED, program.graph[scored.action_node].place)

    def _check_freshness(self, has_ratio: bool, is_read: bool) -> None:
        """A policy gradient is true only of steps that the policy took as it is now, unless a ratio makes up for it."""
        program = self.program
        first_use: dict[int, Weighted] = {}
        taken = program.steps.time[self.trained_steps]  # and not those of an evaluation between two epochs
        for batch in self.batches:
            used = batch.steps[batch.weights != 0].tolist()
            earlier = [first_use[step] for step in used if step in first_use]
            first_use |= {step: batch for step in used if step != NONE and step not in first_use}
            if len(earlier) < 4 or not (is_read or first_use.keys() <= set(used)):
                # An unknown algorithm may replay rightly, but would not replay all that it has seen.
                continue
            start, end = program.backward_time[[earlier[0].backward, batch.backward]]
            if ((start < taken) & (taken < end)).any():
                program.report.fault("storage", Storage.OLD_ROLLOUTS_REUSED, program.storing_place(batch.steps))
            elif (
                is_read
                and batch.raw is not None  # or its weights may hold a ratio that carries no gradient
                and not has_ratio
                and program.has_stepped(batch.scored[0].call.weights, earlier[0].backward, batch.backward)
            ):
                _report_having_no_ratio(program, batch)
        self._check_who_acts()

    def _check_who_acts(self) -> None:
        """A program may act with a copy. When a burst of updates begins, that must say what the policy says."""
        program, steps, trained = self.program, self.program.steps, self.trained_steps
        own = self.batches[0].scored[0].call
        if (
            HeadOutputs(program.calls.by_head[own.head]).latest(steps.state[trained], steps.time[trained]) != NONE
        ).any():
            return
        for calls in program.calls.by_head.values():
            if not calls[0].weights.isdisjoint(program.optimised) or program.calls.shapes_of(
                calls[0]
            ) != program.calls.shapes_of(own):
                continue
            answers, gaps = HeadOutputs(calls), []
            for batch in self._openings():
                acted = answers.outputs[answers.latest(batch.states, steps.time[batch.steps])]
                gaps.append(np.abs(acted - np.concatenate([each.call.outputs for each in batch.scored])).max())
            if gaps[0] < 1e-4:
                if np.nanmax(gaps) > 1e-4 and not any(
                    answers.weights & each.after.keys() for each in program.tape.changes
                ):
                    program.report.fault("stepping", Actor.ACTS_WITH_THE_FIRST_POLICY, calls[-1].place)
                return
            if gaps[0] > 1e-2 and min(gaps[1:], default=1) < 1e-4:
                program.report.fault("stepping", Actor.ACTS_WITH_ANOTHER_NETWORK, calls[0].place)


def _report_having_no_ratio(program: TapedRun, batch: Weighted) -> None:
    graph = program.graph
    for node in graph.descendants(batch.scored[0].node):
        if graph[node].op == "sub" and any(graph[each].op in ("clamp", "clip") for each in graph.children[node]):
            return program.report.fault("objective", Ratio.EXP_MISSING, graph[node].place)
    return program.report.fault("objective", Ratio.RATIO_MISSING, batch.place(program))


def _place_of_scoring(program: TapedRun, scored: Scored) -> int:
    """Where the log-probability is taken or, if that is in a method that the update calls, where it calls that."""
    taken, called = program.graph[scored.node].place, scored.call.place
    update = program.source.beside(program.passes[0][1].place)
    return called if program.source.at(taken) not in update and program.source.at(called) in update else taken


def _check_chances(program: TapedRun, head: int) -> None:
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


def batches_of(program: TapedRun) -> list[Weighted]:
    return [Weighted(program, number, scored) for number, scored in scored_by_pass(program).items() if scored]
