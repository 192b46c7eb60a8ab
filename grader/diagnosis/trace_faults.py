"""Judges a return or GAE that has been fit: its constants, and what it does where episodes and rollouts end."""

from dataclasses import replace
from functools import cache

import numpy as np

from grader.diagnosis import discounts, ends
from grader.diagnosis.fitting import CONSTANT, NEGLIGIBLE, is_near
from grader.diagnosis.futures import Asked, Estimate
from grader.diagnosis.steps import Flags, Floats, Ints
from grader.diagnosis.traces import Recursion, of_steps
from grader.parts.mistakes import Advantage, Credit, EpisodeEnd, Future, Rewards

_TOLERANCE = 2e-3


def judge(found: Recursion, estimates: list[Estimate]) -> bool:
    """Report what is wrong with the sum. Returns whether it is made of whole episodes' rewards, and no estimate."""
    program, report = found.program, found.program.report
    report.checked("targets")
    if found.mistake:
        place = found.sum_place()
        report.fault(
            "targets", found.mistake, program.source.after(place) if found.mistake == Credit.ORDER_REVERSED else place
        )
        return found.estimate is None or is_near(found.lam, 1)
    if _lacks_the_next_value(found):
        return _judge_having_no_future(found)
    if abs(found.fit.usual("reward")) < discounts.NO_REWARD * np.abs(found.rows.value).max():
        discounts.judge_having_no_reward(program, found.rows, found.fit.usual(CONSTANT), found.error_place)
        if not report.has(Rewards.REWARD_OMITTED):
            report.unread("Its sums hold none of the environment's rewards, so their ends could not be checked.")
        return False
    if not found.is_advantage and not _judge_critics_scale(found):
        report.unread("Its critic's targets are on a scale of their own, which could not be followed.")
        return False
    if found.is_advantage and found.is_normalised:
        report.choice("normalised advantages" if found.has_baseline else "normalised returns")
    if (
        found.is_advantage
        and not found.has_baseline
        and abs(found.fit.usual("future")) > NEGLIGIBLE * np.nanmax(np.abs(found.unit))
    ):
        return False  # with no V(s) to measure it by, the weight of V(s') does not tell gamma from lambda
    discounts.judge_gamma(program, found.gamma, found.error_place)
    if abs(found.decay) > NEGLIGIBLE and (found.is_advantage or not is_near(found.lam, 1)):
        discounts.judge_lambda(program, found.gamma, found.lam, found.sum_place)
    return _judge_ends(found, estimates)


def _judge_critics_scale(found: Recursion) -> bool:
    """A critic's target must be on the scale of the values that it is made of. Returns whether that could be told."""
    program, report, fit = found.program, found.program.report, found.fit
    if found.has_baseline and is_near(fit.usual("value"), -1):
        report.fault("targets", Advantage.CRITIC_LEARNS_ADVANTAGES, _place_of_loss(found))
    elif found.has_rescaled_rewards:
        report.choice("rewards that are scaled anew for each update")
    elif found.has_baseline or (found.is_normalised and not is_near(found.lam, 1)):
        # A program may normalise its targets rightly, and then scales its critic's values back as it uses them.
        uses_values_as_they_are = np.ptp((fit.of("future") / fit.of("reward"))[fit.used]) < NEGLIGIBLE
        is_centred = found.is_normalised or abs(fit.usual(CONSTANT)) > NEGLIGIBLE
        if not (is_centred and (found.has_baseline or uses_values_as_they_are)):
            return False
        report.fault("targets", Advantage.CRITIC_TARGET_NORMALISED, found.number_place())
    elif found.is_normalised:
        report.choice("normalised returns")
    else:
        discounts.judge_scale(program, fit.usual("reward"), found.gamma, found.error_place)
    return True


def _place_of_loss(found: Recursion) -> int:
    """Of the first statement in which the critic's predictions meet their targets."""
    program = found.program
    backward = program.tape.backwards[found.rows.backward[0]]
    heads = [
        call.node for call in program.calls_in(backward) if found.estimate and call.head == found.estimate.answers.head
    ]
    meeting = (program.graph[node] for node in program.graph.descendants(*heads) if node in backward.gradients)
    return next((node.place for node in meeting if len(node.parents) == 2), backward.place)


def _lacks_the_next_value(found: Recursion) -> bool:
    """A critic's target is an advantage plus V(s), so the next step's target brings a V(s') of its own."""
    future, scale = found.fit.usual("future"), np.nanmax(np.abs(found.unit))
    if abs(found.decay) <= NEGLIGIBLE:
        return bool(abs(future) <= NEGLIGIBLE * scale)
    if found.is_advantage:
        return found.has_baseline and abs(future) <= NEGLIGIBLE * abs(found.fit.usual("reward"))
    return found.estimate is not None and is_near(future, -found.decay)


def _judge_having_no_future(found: Recursion) -> bool:
    program, rows, steps = found.program, found.rows, found.program.steps
    is_in_its_own_units = not found.is_advantage and not found.is_normalised  # whatever the rewards' scale
    own_share = found.fit.usual("value") if is_in_its_own_units else found.baseline_share
    own_share += found.is_advantage * found.has_baseline
    tails = (
        rows.value
        - found.paid
        - found.fit.of("value") * found.value_of(steps.state[rows.step])
        - found.fit.of(CONSTANT)
    )
    terminated = steps.terminated[rows.step] & np.isfinite(tails) & (not found.is_normalised)
    if 0.5 < own_share < 1.001 and (not found.is_advantage or found.baseline_share < 0):
        program.report.fault("targets", Future.STATE_FOR_NEXT_STATE, found.number_place())
    elif terminated.any() and (np.abs(tails / found.unit)[terminated] > _TOLERANCE).mean() > 0.9:
        program.report.fault("targets", EpisodeEnd.TERMINATION_INVERTED, program.first_made(rows.value[terminated]))
    elif found.estimate is None and found.is_advantage:
        program.report.fault("targets", Credit.LATER_REWARDS_IGNORED, found.number_place())
    else:
        program.report.fault("targets", Future.FUTURE_OMITTED, found.number_place())
    return found.estimate is None


def _judge_ends(found: Recursion, estimates: list[Estimate]) -> bool:
    program, steps, rows = found.program, found.program.steps, found.rows
    step, following, is_plain = rows.step, steps.following[rows.step], is_near(found.lam, 1)
    shifted = (replace(found, shift=shift) for shift in found.possible_shifts())
    found, ending = max(((each, _ending(each, estimates)) for each in shifted), key=lambda pair: pair[1].explained())
    paid = found.paid
    if _has_flags_one_step_off(found, paid):
        program.report.fault("targets", EpisodeEnd.FLAGS_ONE_STEP_OFF, found.error_place())
        return False
    places = ends.Places(cache(found.error_place), cache(found.sum_place))

    is_unfinished = steps.time[following] > program.backward_time[rows.backward]
    at_rollouts_end: Flags = is_unfinished & np.isfinite(found.returns) & np.isfinite(paid)
    is_whole = is_plain and not (at_rollouts_end & steps.is_ordinary[step]).any()
    _judge_rollouts_end(ending, at_rollouts_end, places, has_critic=bool(estimates))
    if (at_rollouts_end & steps.is_last[step]).any() and (~at_rollouts_end & steps.is_last[step]).any():
        ending.values = np.where(at_rollouts_end, np.nan, ending.values)
    _, at_truncation = ends.judge(ending, places, may_stop_at_truncation=is_whole or not estimates)
    return (is_whole or not estimates) and at_truncation != "bootstraps"


def _ending(found: Recursion, estimates: list[Estimate]) -> ends.Ending:
    program, steps, rows = found.program, found.program.steps, found.rows
    step, following, paid = rows.step, steps.following[rows.step], found.paid
    is_plain = is_near(found.lam, 1)

    def worth(states: Ints) -> Floats:
        """A plain return's fit does not show which estimate it would use, nor on which scale."""
        used = estimates if is_plain or found.estimate is None else [found.estimate]
        units = [found.unit, found.fit.of("reward")] if is_plain else [found.unit]
        columns = [found.gamma * unit * each.values(Asked(rows, states)) for each in used for unit in units]
        return np.asarray(paid[:, None] + np.column_stack(columns or [np.full(len(rows), np.nan)]))

    later = found.decay * of_steps(rows, found.groups, following, found.returns)
    later_advantage = later - found.decay * found.unit * found.value_of(steps.state[following])
    # A vector environment's reset takes a step of its own, which pays nothing.
    reset_error = found.gamma * found.value_of(steps.state[following]) - found.value_of(steps.next_state[step])
    through_the_reset = found.decay * (found.unit * reset_error + later_advantage)
    ways: dict[ends.Way, Floats] = {
        "stops": paid,
        "bootstraps": worth(steps.next_state[step]),
        "bootstraps from the reset": worth(steps.reset_state[step]),
        "bootstraps from its own state": worth(steps.state[step]),
        "runs on": np.hstack(
            [worth(steps.next_state[step]) + each[:, None] for each in (later_advantage, through_the_reset)]
        ),
        "runs on from the reset": worth(steps.reset_state[step]) + later_advantage[:, None],
        "runs on unvalued": np.column_stack([paid + later_advantage, paid + later, paid + through_the_reset]),
        "drops the reward": 0 * paid,
    }
    scale = np.abs(found.unit)
    in_units = {way: (values.T / found.unit).T for way, values in ways.items()}
    shown = {"reward": steps.reward[step]} | (
        {"next value": found.value_of(steps.next_state[step])} if found.estimate else {}
    )
    tolerance = _TOLERANCE * np.minimum(1, 10 * np.abs(found.fit.of("reward")) / scale) * (1 + np.abs(paid / scale))
    return ends.Ending(program, step, found.returns / found.unit, in_units, tolerance, shown)


def _judge_rollouts_end(ending: ends.Ending, is_last: Flags, places: ends.Places, has_critic: bool) -> None:
    steps, report = ending.program.steps, ending.program.report
    goes_on = is_last & steps.is_ordinary[ending.steps]
    way = ending.way_at(goes_on, "bootstraps")
    if way == "stops" and not has_critic:
        report.choice("returns that are cut off where a batch ends")
    elif way == "stops":
        report.fault(
            "targets", EpisodeEnd.ROLLOUT_END_AS_TERMINATION, places.value(), rows=ending.table(goes_on, "bootstraps")
        )
    elif way == "bootstraps from its own state":
        report.fault(
            "targets", EpisodeEnd.ROLLOUT_END_WRONG_STATE, places.value(), rows=ending.table(goes_on, "bootstraps")
        )
    elif way is None and goes_on.any():
        report.unread("What it does at the last step of a rollout fits no form that is known, right or wrong.")
    terminated = is_last & steps.terminated[ending.steps]
    elsewhere = ending.way_at(~is_last & steps.terminated[ending.steps] & np.isfinite(ending.values), "stops")
    if elsewhere == "stops" and str(ending.way_at(terminated, "stops")).startswith("bootstraps"):
        report.fault(
            "targets", EpisodeEnd.ROLLOUT_END_IGNORES_FLAGS, places.value(), rows=ending.table(terminated, "stops")
        )


def _has_flags_one_step_off(found: Recursion, paid: Floats) -> bool:
    steps, step = found.program.steps, found.rows.step
    tails = np.abs((found.returns - paid) / found.unit)
    for neighbours in (steps.preceding, steps.following):
        beside = steps.terminated[neighbours[step]] & steps.is_ordinary[step] & np.isfinite(tails)
        if len(np.unique(step[beside])) > 1 and (tails[beside] < _TOLERANCE / 10).mean() > 0.7:
            return True
    return False
