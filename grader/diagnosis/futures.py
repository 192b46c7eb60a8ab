"""The ways in which a program might have valued a next state, right and wrong, from what its own networks said."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from grader.diagnosis import squashing
from grader.diagnosis.calls import HeadOutputs, NetworkCall
from grader.diagnosis.critics import Critic
from grader.diagnosis.fitting import NEGLIGIBLE, Rows
from grader.diagnosis.program import TapedRun
from grader.diagnosis.steps import NONE, Floats, Ints
from grader.parts.mistakes import Axes, Future, Mistake, TwoCritics, TwoEstimates

_CLEAR_GAP = 0.002  # between a state's best value and its mean one
_VARIED = 1.05  # next actions for each step


class Asked(NamedTuple):
    """For some rows, the state that each would look ahead to."""

    rows: Rows
    states: Ints


@dataclass
class Estimate:
    """What one head had last said of a state, when a row was learned from or when its burst of updates began."""

    answers: HeadOutputs
    times: Ints  # by backward pass

    def entries(self, asked: Asked) -> Ints:
        return self.answers.latest(asked.states, self.times[asked.rows.backward], asked.rows.repeat)

    def table(self, asked: Asked) -> Floats:
        return np.asarray(self.answers.outputs[self.entries(asked)])

    def values(self, asked: Asked) -> Floats:
        return self.table(asked)[:, 0]


@dataclass
class Valuation:
    """One way to value a next state."""

    words: str
    of: Callable[[Asked], Floats]
    estimates: tuple[Estimate, ...]  # those whose values it takes
    mistake: Mistake | None = None
    is_sarsa: bool = False  # it values one next action, which is drawn
    is_expected_sarsa: bool = False
    right: "Valuation | None" = None  # of which it is a mistake
    entropy: Callable[[Asked], Floats] | None = None  # of a discrete policy, which its target adds too

    def calls(self, asked: Asked) -> list[NetworkCall]:
        return [call for each in self.estimates for call in each.answers.calls_of(each.entries(asked))]


def estimates_of_states(program: TapedRun, policy_heads: set[int]) -> list[Estimate]:
    """Each head that may give V(s), as it stood at each of the times at which programs ask it."""
    trained = {node for _, backward in program.passes for node in backward.gradients}
    estimates = []
    for head, calls in program.calls.by_head.items():
        if head not in policy_heads and calls[0].actions is None and calls[0].outputs.shape[1] == 1:
            answers = HeadOutputs(calls)
            estimates += [Estimate(answers, program.burst_time), Estimate(answers, program.backward_time)]
            if 0 < len(constant := [call for call in calls if call.node not in trained]) < len(calls):
                estimates.append(Estimate(HeadOutputs(constant), program.backward_time))
    return estimates


def of_states(estimates: list[Estimate]) -> list[Valuation]:
    return [Valuation("V(s')", estimate.values, (estimate,)) for estimate in estimates]


def of_discrete_actions(program: TapedRun, critic: Critic, has_twins: bool) -> Iterator[Valuation]:
    steps, width = program.steps, critic.call.outputs.shape[1]
    heads = [calls for calls in program.calls.by_head.values() if calls[0].outputs.shape[1] == width]
    heads.sort(key=lambda calls: calls[0].head == critic.call.head)
    estimates = [Estimate(HeadOutputs(calls), program.backward_time) for calls in heads]
    choosers = [*estimates, *_apart_from_predictions(program, critic)]

    def reduced(estimate: Estimate, reduce: Callable[..., Floats], asked: Asked) -> Floats:
        table = estimate.table(asked)
        return np.asarray(reduce(table, axis=1) + 0 * table[:, 0])

    def at(estimate: Estimate, choose: Callable[[Asked], Floats], asked: Asked) -> Floats:
        actions = choose(asked)
        columns = np.nan_to_num(actions).astype(np.int64) % width
        return np.asarray(estimate.table(asked)[np.arange(len(columns)), columns] + 0 * actions)

    def best_in_the_state(estimate: Estimate, asked: Asked) -> Floats:
        return reduced(estimate, np.argmax, Asked(asked.rows, steps.state[asked.rows.step]))

    def largest_of_all(estimate: Estimate, asked: Asked) -> Floats:
        largest = np.array([*(call.outputs.max() for call in estimate.answers.calls), np.nan])
        return np.asarray(largest[estimate.answers.call[estimate.entries(asked)]])

    def nearest_to_the_target(estimate: Estimate, gamma: float, asked: Asked) -> Floats:
        left = asked.rows.value - steps.reward[asked.rows.step]
        return np.asarray(np.abs(gamma * estimate.table(asked) - left[:, None]).argmin(axis=1), np.float64)

    rows, gammas = critic.rows(program), program.tape.named.get("gamma", [])
    for estimate in estimates:
        own = (estimate,)
        best = Valuation("max Q(s', a')", partial(reduced, estimate, np.max), own)
        taken = partial(at, estimate, lambda asked: steps.action[steps.leaving[asked.states], 0])
        yield best
        yield Valuation("Q(s', a') for the action taken next", taken, own, is_sarsa=True)
        for other in choosers:
            if other.answers.head != estimate.answers.head:
                picked = partial(at, estimate, partial(reduced, other, np.argmax))
                is_swapped = estimate.answers.head == critic.call.head and other.answers.weights.isdisjoint(
                    program.optimised
                )
                words = "one network's value of the other's best action (Double DQN)"
                yield Valuation(words, picked, own, TwoEstimates.NETWORKS_SWAPPED if is_swapped else None)
                in_state = partial(at, estimate, partial(best_in_the_state, other))
                yield Valuation("Q(s', best action in s)", in_state, own, TwoEstimates.SELECTED_IN_STATE)
        yield from (each for gamma in gammas if (each := _expected_sarsa(program, rows, estimate, gamma)))
        rivals: list[tuple[str, Callable[[Asked], Floats], Mistake]] = [
            ("mean Q(s', a')", partial(reduced, estimate, np.mean), Future.MEAN_FOR_MAX),
            ("min Q(s', a')", partial(reduced, estimate, np.min), Future.MIN_FOR_MAX),
            ("argmax Q(s', a')", partial(reduced, estimate, np.argmax), Future.INDEX_FOR_VALUE),
            (
                "Q(s', a)",
                partial(at, estimate, lambda asked: steps.action[asked.rows.step, 0]),
                Future.ACTION_FOR_NEXT_ACTION,
            ),
            ("max(Q(s', a'), 0)", partial(reduced, estimate, partial(np.max, initial=0)), Future.MAX_CLAMPED),
        ]
        rivals.append(("the batch's largest Q(s', a')", partial(largest_of_all, estimate), Axes.MAX_OVER_EVERYTHING))
        for words, values, mistake in rivals:
            yield Valuation(words, values, own, mistake, right=best)

    def lower_best(pair: tuple[Estimate, ...], asked: Asked) -> Floats:
        return np.asarray(np.min([each.table(asked).max(axis=1) for each in pair], axis=0))

    def best_lower(pair: tuple[Estimate, ...], asked: Asked) -> Floats:
        return np.asarray(np.min([each.table(asked) for each in pair], axis=0).max(axis=1))

    for pair in itertools.combinations(estimates, 2) if has_twins else ():
        yield Valuation("the lower of two networks' max Q(s', a')", partial(lower_best, pair), pair)
        yield Valuation("the max of the lower of two networks' Q(s', a')", partial(best_lower, pair), pair)
    for estimate, gamma in itertools.product(estimates, gammas):
        choose = partial(nearest_to_the_target, estimate, gamma)
        inner = rows.where(steps.is_ordinary[rows.step])
        picks = set(zip(inner.step.tolist(), choose(Asked(inner, steps.next_state[inner.step])).tolist(), strict=True))
        if len(picks) > _VARIED * len(np.unique(inner.step)):  # each replay of a step draws its own
            yield Valuation(
                "Q(s', a') for an action drawn afresh", partial(at, estimate, choose), (estimate,), None, True
            )
        else:
            words, mistake = "Q(s', a') for another action", Future.NEXT_ACTION_NOT_TAKEN
            yield Valuation(words, partial(at, estimate, choose), (estimate,), mistake, is_sarsa=True)


def _apart_from_predictions(program: TapedRun, critic: Critic) -> list[Estimate]:
    """A network that depends on its batch, or on chance, may value a state differently in a target and in its loss."""
    predicting = {each.call for each in critic.predictions}
    others = [call for call in program.calls.by_head[critic.call.head] if call not in predicting]
    return [Estimate(HeadOutputs(others), program.backward_time)] if others else []


def _expected_sarsa(program: TapedRun, rows: Rows, estimate: Estimate, gamma: float) -> Valuation | None:
    """Each target gives the epsilon that it would have been made with. True ones agree in a pass, and never rise."""
    steps = program.steps
    table = estimate.table(Asked(rows, steps.next_state[rows.step]))
    best, gaps = table.max(axis=1), table.max(axis=1) - table.mean(axis=1)
    is_telling = steps.is_ordinary[rows.step] & (gaps > _CLEAR_GAP)
    implied = ((best - (rows.value - steps.reward[rows.step]) / gamma) / gaps)[is_telling]
    if len(implied) < 20 or np.diff(implied).max() > NEGLIGIBLE or not NEGLIGIBLE < implied.min() < 1 + NEGLIGIBLE:
        return None
    if implied.min() > 1 - NEGLIGIBLE and not program.source.mentions_in_arithmetic(r"(?i)\b1(\.0)? - [\w.]*eps"):
        return None  # a plain mean, in which no epsilon is known to have a part
    passes, first = np.unique(rows.backward[is_telling], return_index=True)
    epsilons, decay = implied[first], np.median(np.diff(implied[first]) / np.diff(passes))

    def expected(asked: Asked) -> Floats:
        known = np.maximum(np.searchsorted(passes, asked.rows.backward, side="right") - 1, 0)
        epsilon = epsilons[known] + decay * (asked.rows.backward - passes[known])
        values = estimate.table(asked)
        return np.asarray((1 - epsilon) * values.max(axis=1) + epsilon * values.mean(axis=1))

    return Valuation("the epsilon-greedy mean of Q(s', a')", expected, (estimate,), is_expected_sarsa=True)


def of_continuous_actions(program: TapedRun, critics: list[Critic]) -> Iterator[Valuation]:
    """The critics' calls in their own losses are left out, since those value the stored actions."""
    predicting = {each.call for critic in critics for each in critic.predictions}
    estimates = []
    for calls in program.calls.by_head.values():
        if calls[0].actions is not None and (others := [call for call in calls if call not in predicting]):
            estimates.append(Estimate(HeadOutputs(others), program.backward_time))

    def combined(pair: tuple[Estimate, ...], combine: Callable[..., Floats], asked: Asked) -> Floats:
        return combine([each.values(asked) for each in pair], axis=0)

    followers = tuple(each for each in estimates if each.answers.weights.isdisjoint(program.optimised))
    if len(followers) > 2:
        yield Valuation("the lowest of its critics' Q(s', a')", partial(combined, followers, np.min), followers)
    for pair in itertools.combinations(estimates, 2):
        lower = Valuation("the lower of two critics' Q(s', a')", partial(combined, pair, np.min), pair)
        yield lower
        higher, mean = partial(combined, pair, np.max), partial(combined, pair, np.mean)
        yield Valuation("the higher of two critics' Q(s', a')", higher, pair, TwoCritics.HIGHER_CRITIC, right=lower)
        yield Valuation("the mean of two critics' Q(s', a')", mean, pair, TwoCritics.CRITICS_AVERAGED, right=lower)
    mistake = TwoCritics.SECOND_CRITIC_MISSING if len(critics) > 1 else None
    for estimate in estimates:
        yield Valuation("Q(s', a')", estimate.values, (estimate,), mistake)


class EntropyTerms:
    """For each call of a critic in a target, the term from the policy that is added to its values."""

    def __init__(self, program: TapedRun, estimate: Estimate) -> None:
        self._estimate = estimate
        self.nodes = [squashing.term_in_a_target(program, call) for call in estimate.answers.calls]
        parts = [
            np.full(call.rows, np.nan) if node is None else program.graph.values(node)
            for call, node in zip(estimate.answers.calls, self.nodes, strict=True)
        ]
        self._values = np.append(np.concatenate(parts), np.nan)

    def of(self, asked: Asked) -> Floats:
        return np.asarray(self._values[self._estimate.entries(asked)])

    def first_used(self, asked: Asked) -> Iterator[tuple[NetworkCall, int]]:
        entries = self._estimate.entries(asked)
        for index in np.unique(self._estimate.answers.call[entries[entries != NONE]]).tolist():
            if (node := self.nodes[index]) is not None:
                yield self._estimate.answers.calls[index], node
