"""Two other forms of SAC: the first, with a network for V(s), and the one for discrete actions."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from grader.diagnosis import squashing
from grader.diagnosis.calls import HeadOutputs, NetworkCall
from grader.diagnosis.critics import Critic
from grader.diagnosis.fitting import NEGLIGIBLE, Rows, fit
from grader.diagnosis.futures import Asked, EntropyTerms, Estimate, Valuation, of_continuous_actions
from grader.diagnosis.graph import floats
from grader.diagnosis.log_probs import log_softmax
from grader.diagnosis.program import TapedRun
from grader.diagnosis.steps import Floats
from grader.parts.mistakes import Actor, Entropy, Future, Mistake, TwoCritics


def read_value_network(program: TapedRun, rows: Rows, critics: list[Critic]) -> bool:
    """V(s) is trained towards Q(s, a) - alpha * log pi(a|s), for an action drawn afresh."""
    asked, everywhere = Asked(rows, program.steps.state[rows.step]), np.ones(len(rows), bool)
    for valuation in of_continuous_actions(program, [each for each in critics if each.call.actions is not None]):
        terms, value = EntropyTerms(program, valuation.estimates[0]), {"value": valuation.of(asked)}
        found = fit(rows.value, value, everywhere) or fit(rows.value, value | {"entropy": terms.of(asked)}, everywhere)
        if found:
            place = program.first_made(rows.value)
            if valuation.mistake:
                program.report.fault("targets", valuation.mistake, place)
            squashing.judge_in_a_target(program, terms.first_used(asked), found.usual("entropy"), place)
            program.report.choice("a network for V(s), as in the first SAC")
            return True
    return False


def discrete_policy(program: TapedRun) -> NetworkCall | None:
    """A call whose softmax weights the critics' values of all the actions."""
    for _, backward in program.passes:
        for call in program.calls_in(backward):
            gradients = floats(backward.gradients[call.node]).reshape(call.outputs.shape)
            is_of_logits = np.abs(gradients.sum(axis=1)).max() < 1e-3 * np.abs(gradients).max()
            if call.rows > 8 and call.outputs.shape[1] > 1 and is_of_logits:
                return call
    return None


def _tables(program: TapedRun, policy: NetworkCall) -> list[Estimate]:
    width = policy.outputs.shape[1]
    heads = [calls for head, calls in program.calls.by_head.items() if head != policy.head]
    return [
        Estimate(HeadOutputs(calls), program.backward_time) for calls in heads if calls[0].outputs.shape[1] == width
    ]


def _combinations(tables: list[Estimate]) -> Iterator[tuple[tuple[Estimate, ...], np.ufunc]]:
    pairs = [(first, second) for index, first in enumerate(tables) for second in tables[:index]]
    yield from ((pair, combine) for combine in (np.minimum, np.maximum) for pair in pairs)
    yield from (((table,), np.minimum) for table in tables)


def of_discrete_actions(program: TapedRun, policy: NetworkCall, has_twins: bool) -> Iterator[Valuation]:
    logits = Estimate(HeadOutputs(program.calls.by_head[policy.head]), program.backward_time)

    def expected(tables: tuple[Estimate, ...], combine: np.ufunc, asked: Asked) -> Floats:
        values = combine.reduce([table.table(asked) for table in tables])
        return np.asarray((np.exp(log_softmax(logits.table(asked))) * values).sum(axis=1))

    def entropy(asked: Asked) -> Floats:
        logs = log_softmax(logits.table(asked))
        return np.asarray(-(np.exp(logs) * logs).sum(axis=1))

    for tables, combine in _combinations(_tables(program, policy)):
        mistake: Mistake | None = TwoCritics.HIGHER_CRITIC if combine is np.maximum else None
        mistake = TwoCritics.SECOND_CRITIC_MISSING if has_twins and len(tables) == 1 else mistake
        yield Valuation(
            "the policy's mean of Q(s', a')", partial(expected, tables, combine), tables, mistake, entropy=entropy
        )

    def unweighted(tables: tuple[Estimate, ...], asked: Asked) -> Floats:
        return np.asarray(np.minimum.reduce([table.table(asked) for table in tables]).mean(axis=1))

    def surprise(asked: Asked) -> Floats:
        return np.asarray(-log_softmax(logits.table(asked)).mean(axis=1))

    for tables, _ in _combinations(_tables(program, policy)):
        mistake = Future.ACTIONS_NOT_WEIGHTED
        yield Valuation("the plain mean of Q(s', a')", partial(unweighted, tables), tables, mistake, entropy=surprise)


def check_discrete_actor(program: TapedRun, policy: NetworkCall) -> None:
    """Its loss is the policy's mean of alpha * log pi(a|s) - Q(s, a)."""
    number, backward = next(each for each in program.passes if policy.node in each[1].gradients)
    logs = log_softmax(policy.outputs)
    rows = Rows(program.steps.leaving[policy.states], logs[:, 0], np.full(policy.rows, number), policy.repeats)

    def slope_of_mean(values: Floats) -> Floats:
        return np.asarray(np.exp(logs[:, 0]) * (values[:, 0] - (np.exp(logs) * values).sum(axis=1)))

    gradients = floats(backward.gradients[policy.node]).reshape(logs.shape)[:, 0]
    later = (program.graph[node] for node in program.graph.descendants(policy.node) if node in backward.gradients)
    place = next((node.place for node in later if node.op in ("sub", "add") and len(node.parents) == 2), backward.place)
    for tables, combine in _combinations(_tables(program, policy)):
        values = combine.reduce([table.table(Asked(rows, policy.states)) for table in tables])
        columns = {"value": slope_of_mean(values), "log": slope_of_mean(logs)}
        if found := fit(gradients, columns, np.ones(policy.rows, bool)):
            program.report.checked("objective", "entropy")
            if found.usual("value") > 0:
                program.report.fault("objective", Actor.OBJECTIVE_MINIMISED, place)
            elif abs(found.usual("log") / found.usual("value")) < NEGLIGIBLE / 10:
                program.report.fault("entropy", Entropy.ENTROPY_OMITTED, place)
            elif found.usual("log") < 0:
                program.report.fault("entropy", Entropy.ENTROPY_PENALISED, place)
            if combine is np.maximum:
                program.report.fault("objective", TwoCritics.HIGHER_CRITIC, place)
            return
    program.report.unread(f"The loss of its actor{program.report.in_words(place)} fits no form that is known.")
