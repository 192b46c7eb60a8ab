"""Judges the numbers that a fit gives for the reward's scale, gamma and lambda."""

from collections.abc import Callable

import numpy as np

from grader.diagnosis import own_rewards
from grader.diagnosis.fitting import NEGLIGIBLE, Rows, is_near
from grader.diagnosis.program import TapedRun
from grader.formats.tape import NOWHERE, SETTING_NAMES
from grader.parts.mistakes import Credit, Discount, Future, Rewards

NO_REWARD = 1e-5  # as its weight in a target
_LEAST_LAMBDA = 0.5  # a smaller one is the weight of something else, such as a penalty


def named(program: TapedRun, name: str) -> list[float]:
    """What the program's own variables of this name hold. Only a number between 0 and 1 can be a slip's victim."""
    return [value for value in program.tape.named.get(name, []) if 0 < value <= 1]


def judge_having_no_reward(program: TapedRun, rows: Rows, constant: float, place: Callable[[], int]) -> None:
    """The environment's rewards do not show in these targets. The program may pay its own."""
    at_the_end = rows.value[program.steps.terminated[rows.step]]
    pays_at_the_end = len(at_the_end) > 0 and np.ptp(at_the_end) < NEGLIGIBLE < abs(at_the_end[0])
    if abs(constant) > NEGLIGIBLE or pays_at_the_end:
        program.report.choice("fixed rewards of its own in place of the environment's")
    elif own_rewards.candidates(program.tape):
        program.report.unread("It makes rewards of its own, and none of those showed in its first updates.")
    else:
        detail = "If you store rewards as integers, that is a cause: the stand-in world's are fractions."
        program.report.fault("targets", Rewards.REWARD_OMITTED, place(), detail)


def judge_scale(program: TapedRun, scale: float, gamma: float, place: Callable[[], int]) -> None:
    report = program.report
    if scale < 0:
        report.fault("targets", Rewards.REWARD_NEGATED, place())
    elif is_near(scale, gamma, 1e-4) and not is_near(gamma, 1):
        report.fault("targets", Discount.REWARD_DISCOUNTED, place())
    elif not is_near(scale, 1):
        report.choice(f"rewards scaled by {scale:.3g}")


def judge_gamma(program: TapedRun, gamma: float, place: Callable[[], int]) -> None:
    """Any discount is a choice, unless the program's own `gamma` shows that it meant another."""
    report, meant = program.report, named(program, "gamma")
    report.setting("gamma", abs(gamma))
    if gamma < 0:
        report.fault("targets", Future.FUTURE_SUBTRACTED, place())
    elif gamma > 1.001:
        report.fault(
            "targets", Discount.FUTURE_INFLATED, place(), f"Each step ahead counts {gamma:.4g} times the last."
        )
    elif not any(is_near(gamma, each) for each in meant):
        for each in meant:
            slips = [
                (1, Discount.GAMMA_OMITTED),
                (each**2, Discount.GAMMA_TWICE),
                (1 - each, Discount.GAMMA_COMPLEMENTED),
            ]
            slips += [(lam, Discount.LAM_AS_THE_DISCOUNT) for lam in named(program, "lambda")]
            slips += [(each * lam, Discount.LAM_AS_THE_DISCOUNT) for lam in named(program, "lambda")]
            for value, mistake in slips:
                if is_near(gamma, value):
                    report.fault(
                        "targets", mistake, place(), f"You discount by {gamma:.4g}, and your gamma is {each:g}."
                    )
                    return


def judge_lambda(program: TapedRun, gamma: float, lam: float, place: Callable[[], int]) -> None:
    report, meant = program.report, named(program, "lambda")
    report.setting("lambda", lam)
    if any(is_near(lam, each) for each in meant):
        return
    detail = f"Each later step weighs {gamma * lam:.4g} times the one before, and your gamma is {gamma:.4g}."
    if lam > 1.001 or any(is_near(gamma * lam, each) for each in meant):
        report.fault("targets", Credit.GAMMA_MISSING_FROM_THE_SUM, place(), detail)
    elif (
        max(meant, default=0) >= _LEAST_LAMBDA
        and is_near(lam, 1)
        and not program.source.mentions_in_arithmetic(SETTING_NAMES["lambda"])
    ):
        report.fault("targets", Credit.LAM_IGNORED, place(), detail)


def check_that_lambda_counts(program: TapedRun) -> None:
    """Advantages of one step are a choice, unless a statement with gamma * lambda ran and left no mark on them."""
    settings, lambdas = program.report.diagnosis.settings, program.tape.named.get("lambda", [])
    if "gamma" not in settings or "lambda" in settings or settings.get("n", 1) != 1:
        return
    place = program.source.multiplying(SETTING_NAMES["gamma"], SETTING_NAMES["lambda"])
    if place != NOWHERE and min(lambdas, default=0) >= _LEAST_LAMBDA:
        detail = "Each advantage is just its own step's error. Is the sum carried from one step to the one before?"
        program.report.fault("targets", Credit.LAM_IGNORED, place, detail)
