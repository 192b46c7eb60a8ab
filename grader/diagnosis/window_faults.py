"""Judges a target of one or n steps that has been fit: its future, its constants, and the ends of episodes."""

from functools import cache, partial

import numpy as np

from grader.diagnosis import discounts, ends, squashing
from grader.diagnosis.fitting import CONSTANT, is_near
from grader.diagnosis.futures import Asked, EntropyTerms, Valuation
from grader.diagnosis.steps import NONE, Flags, Floats, Ints
from grader.diagnosis.windows import Window
from grader.formats.tape import NOWHERE
from grader.parts.mistakes import Discount, EpisodeEnd, Future, Gradient, Mistake, Rewards, Storage
from grader.taped_source import OBSERVATION, REWARD

_TOLERANCE = 3e-4


def judge(window: Window, is_shifted: bool = False) -> None:
    program, report = window.program, window.program.report
    place = cache(window.place)
    report.checked("targets")
    if window.valuation is None:
        return _judge_having_no_future(window)
    report.setting("target", _in_words(window))
    report.setting("n", window.length)
    if is_shifted and window.fit.usual("reward 0") < 0 and window.fit.usual("future") > 1:
        return report.fault("gradients", Gradient.WRONG_SIDE_DETACHED, _place_of_loss(window))
    if is_shifted:
        mistake = Storage.STATES_SWAPPED if window.mistake == Future.STATE_FOR_NEXT_STATE else Storage.STATE_OVERWRITTEN
        report.fault("storage", mistake, program.storing_place(window.rows.step, OBSERVATION))
    elif window.mistake == Future.STATE_FOR_NEXT_STATE:
        report.fault("targets", window.mistake, _place_of_wrong_state(window))
    elif window.mistake:
        is_reward = isinstance(window.mistake, Rewards)
        report.fault("storage", window.mistake, program.storing_place(window.rows.step) if is_reward else place())
    if window.valuation.mistake:
        _report_valuation(window, window.valuation.mistake)
    gamma = _judge_discounts(window)
    if abs(scale := window.fit.usual("reward 0")) < discounts.NO_REWARD:
        discounts.judge_having_no_reward(program, window.rows, window.fit.usual(CONSTANT), place)
    else:
        discounts.judge_scale(program, scale, gamma, place)
    _judge_entropy(window, window.valuation)
    if window.mistake is None:
        _judge_ends(window, window.valuation, gamma)
    return None


def _place_of_loss(window: Window) -> int:
    graph = window.program.graph
    later = (graph[node] for node in graph.descendants(window.calls()[0].node))
    return next((node.place for node in later if len(node.parents) == 2), window.place())


def _in_words(window: Window) -> str:
    assert window.valuation
    future = window.valuation.words + (" less alpha * log pi(a'|s')" if window.entropy else "")
    return f"r + gamma * {future}" if window.length == 1 else f"{window.length} rewards + gamma^n * {future}"


def _place_of_wrong_state(window: Window) -> int:
    """If the next states reached no network, they were lost when they were stored."""
    program = window.program
    step_place = program.step_place(window.rows.step)
    is_stored = program.source.storing(step_place, OBSERVATION) != NOWHERE
    return window.calls()[0].place if is_stored or step_place == NOWHERE else program.source.storing(step_place, REWARD)


def _judge_having_no_future(window: Window) -> None:
    program, rows = window.program, window.rows
    plain = window.fit.usual("reward 0") * program.steps.reward[rows.step] + window.fit.usual(CONSTANT)
    terminated = program.steps.terminated[rows.step]
    is_inverted = terminated.any() and (np.abs(rows.value - plain)[terminated] > _TOLERANCE).mean() > 0.9
    if is_inverted:
        program.report.fault("targets", EpisodeEnd.TERMINATION_INVERTED, program.first_made(rows.value[terminated]))
    else:
        program.report.fault("targets", Future.FUTURE_OMITTED, window.place())


def _report_valuation(window: Window, mistake: Mistake) -> None:
    assert window.valuation
    graph, used = window.program.graph, window.fit.used
    yours = window.valuation.of(window.asked)
    rows = {"reward": window.program.steps.reward[window.rows.step][used], "your next value": yours[used]}
    if window.valuation.right:
        rows["right"] = window.valuation.right.of(window.asked)[used]
    calls = window.calls()
    first = [call for call in calls if call.time >= calls[0].time][:1] + [
        call for call in calls if call.head != calls[0].head
    ][:1]
    made = set.intersection(*(set(graph.descendants(call.node)) for call in first))
    reductions = [
        node for node in sorted(made) if graph.size(node) == calls[0].rows and graph[node].op not in ("squeeze", "view")
    ]
    place = graph[reductions[0]].place if reductions else window.place()
    window.program.report.fault("targets", mistake, place, rows=rows)


def _judge_discounts(window: Window) -> float:
    program, length, future = window.program, window.length, window.fit.usual("future")
    if (
        window.valuation
        and window.valuation.mistake in (Future.MEAN_FOR_MAX, Future.ACTIONS_NOT_WEIGHTED)
        and future > 1
    ):
        future /= program.world.action_count  # it is their sum
    rewards = [window.fit.usual(f"reward {index}") for index in range(length)]
    is_one_step = length == 1 or (window.repeats_its_action and is_near(rewards[1], rewards[0]))
    if is_one_step and length > 1:
        program.report.choice(f"each action taken {length} times over")
    gamma = future if is_one_step else rewards[1] / rewards[0]
    if not is_one_step and not is_near(gamma**length, future):
        detail = (
            f"Your {length} rewards weigh {', '.join(f'{each:.4g}' for each in rewards)}, and the value {future:.4g}."
        )
        if gamma > 0.9999:
            gamma = abs(future) ** (1 / length)
            sums = sum(
                each * program.steps.reward[program.steps.later(window.rows.step, index)]
                for index, each in enumerate(rewards)
            )
            place = program.first_made(np.asarray(sums)[window.fit.used])
            program.report.fault(
                "targets", Discount.WINDOW_REWARDS_MISWEIGHTED, window.place() if place == NOWHERE else place, detail
            )
        else:
            program.report.fault("targets", Discount.WINDOW_NOT_DISCOUNTED_IN_FULL, window.place(), detail)
    discounts.judge_gamma(program, gamma, window.place)
    return gamma


def _judge_entropy(window: Window, valuation: Valuation) -> None:
    program, share = window.program, window.fit.usual("entropy") / window.fit.usual("future")
    if valuation.entropy:
        squashing.judge_alpha(program, share, window.place())
    elif window.entropy:
        terms = EntropyTerms(program, valuation.estimates[0]).first_used(window.asked)
        squashing.judge_in_a_target(program, terms, share, window.place())


def _judge_ends(window: Window, valuation: Valuation, gamma: float) -> None:
    """A window that meets an end after k steps holds those k rewards and, after a truncation, gamma^k of a value."""
    program, steps, rows, found = window.program, window.program.steps, window.rows, window.fit
    end, reach = np.full(len(rows), NONE), np.zeros(len(rows))
    paid, paid_in_full = np.full(len(rows), found.usual(CONSTANT)), np.full(len(rows), found.usual(CONSTANT))
    for index in range(window.length):
        step = steps.later(rows.step, index)
        reward = found.usual(f"reward {index}") * steps.reward[step]
        paid, paid_in_full = paid + np.where(end == NONE, reward, 0), paid_in_full + reward
        is_first_end = (end == NONE) & steps.is_last[step] & (steps.time[step] < program.backward_time[rows.backward])
        end, reach = np.where(is_first_end, step, end), np.where(is_first_end, index + 1, reach)

    def entropy_of(states: Ints) -> Floats | float:
        return found.of("entropy") * window.entropy(Asked(rows, states)) if window.entropy else 0.0

    def worth(states: Ints, is_shortened: bool = True) -> Floats:
        """After an episode's last step SARSA's next action is never taken, so any will do."""
        asked = Asked(rows, states)
        values = valuation.estimates[0].table(asked) if valuation.is_sarsa else valuation.of(asked)[:, None]
        values = found.usual("future") * values + np.reshape(entropy_of(states), (-1, 1))
        return np.asarray(values * gamma ** ((reach - window.length) * is_shortened)[:, None])

    ways: dict[ends.Way, Floats] = {
        "stops": paid,
        "bootstraps": paid[:, None] + worth(steps.next_state[end]),
        "bootstraps from the reset": paid[:, None] + worth(steps.reset_state[end]),
        "bootstraps from its own state": paid[:, None] + worth(steps.state[end]),
        "keeps the entropy": paid + entropy_of(steps.next_state[end]),
        "drops the reward": np.zeros(len(rows)),
    }
    if abs(found.usual("reward 0")) < discounts.NO_REWARD:
        del ways["drops the reward"]  # its rewards are its own
    if window.length > 1:
        is_told = program.report.has(Discount.WINDOW_NOT_DISCOUNTED_IN_FULL) or is_near(gamma, found.usual("future"))
        ways["bootstraps" if is_told else "bootstraps too faintly"] = paid[:, None] + worth(
            steps.next_state[end], is_shortened=False
        )
        ways["runs on"] = paid_in_full[:, None] + worth(window.asked.states, is_shortened=False)
        ways["runs on unvalued"] = np.column_stack([paid_in_full, ways["runs on"], paid])
    if _has_flags_one_step_off(window, paid):
        program.report.fault("targets", EpisodeEnd.FLAGS_ONE_STEP_OFF, window.place())
        return
    shown = {"reward": steps.reward[rows.step], "next value": valuation.of(Asked(rows, steps.next_state[end]))}
    ending = ends.Ending(program, end, rows.value, ways, np.full(len(rows), _TOLERANCE) * (1 + np.abs(paid)), shown)
    ends.judge(ending, ends.Places(window.place, partial(_place_of_sum, window, paid_in_full)))


def _place_of_sum(window: Window, sums: Floats) -> int:
    place = window.program.first_made(sums[window.fit.used])
    return window.place() if place == NOWHERE else place


def _has_flags_one_step_off(window: Window, paid: Floats) -> bool:
    steps, rows = window.program.steps, window.rows
    has_no_future: Flags = np.abs(rows.value - paid) < 1e-5
    beside = [
        steps.terminated[neighbours[rows.step]] & steps.is_ordinary[rows.step]
        for neighbours in (steps.preceding, steps.following)
    ]
    return window.length == 1 and any(each.sum() > 1 and has_no_future[each].all() for each in beside)
