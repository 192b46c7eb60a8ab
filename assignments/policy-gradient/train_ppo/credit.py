"""The checks on credit: deals in which an action pays one way now and the other way later.

Each deal is worth taking with a positive action if the advantages are right, and with a negative one if they have
the mistake that the deal is there to show.
"""

from collections.abc import Sequence

from grader.checks import Finding, Trial
from grader.parts.mistakes import Credit, Mistake

from .policy import Numbers, in_words, policy_of, train
from .worlds import Deal, Deals

DECIDED = 0.25  # right agents end near 1, and those with a deal's mistake near -1

LATE = Deal(-1, 2.5, delay=3)
AFTER_TERMINATION = Deal(1, -2.5, terminated=True)
AFTER_TRUNCATION = Deal(1, -2.5, truncated=True)
# At gamma = lam = 0.5 the next step weighs 0.25. These two are worth taking from 0.125 up, and from 0.375 down.
WORTH_THE_WAIT = Deal(-1, 8)
NOT_WORTH_THE_WAIT = Deal(3, -8)


def examine_reach(trial: Trial) -> None:
    stakes, evidence = _offer(trial, [LATE, AFTER_TERMINATION, AFTER_TRUNCATION], gamma=0.95, lam=0.95)
    if (stakes > DECIDED).all():
        return
    is_wrong = tuple(bool(stake < 0) for stake in stakes)
    names: dict[tuple[bool, ...], Mistake] = {
        (True, False, False): Credit.LATER_REWARDS_IGNORED,
        (False, True, False): Credit.RUNS_PAST_TERMINATION,
        (False, False, True): Credit.RUNS_PAST_TRUNCATION,
        (False, True, True): Credit.RUNS_PAST_EPISODE_ENDS,
    }
    raise Finding(evidence, names.get(is_wrong) if (abs(stakes) > DECIDED).all() else None)


def examine_weight(trial: Trial) -> None:
    stakes, evidence = _offer(trial, [WORTH_THE_WAIT, NOT_WORTH_THE_WAIT], gamma=0.5, lam=0.5)
    if (stakes > DECIDED).all():
        return
    if not (trial.is_last and stakes[0] > DECIDED and stakes[1] < -DECIDED):
        raise Finding(evidence)
    [stake], again = _offer(trial, [NOT_WORTH_THE_WAIT], gamma=0.9, lam=0.0)
    if stake < -DECIDED:
        raise Finding(f"{evidence}\n\n{again}", Credit.LAM_IGNORED)
    raise Finding(evidence, Credit.GAMMA_MISSING_FROM_THE_SUM if stake > DECIDED else None)


def _offer(trial: Trial, deals: Sequence[Deal], gamma: float, lam: float) -> tuple[Numbers, str]:
    """The agent's mean action in each deal, and all of it as a table."""
    world = Deals(trial.rng, deals)
    rollouts, rate = (15, 2.5e-3) if trial.is_last else (5, 5e-3)
    run = train(trial, world, rollouts, 256, epochs=10, gamma=gamma, lam=lam, clip=0.3, learning_rate=rate)
    stakes = world.stakes(policy_of(run, world).mean)
    lines = [
        f"Your agent trained for {in_words(run, 'gamma', 'lam')}.",
        "An action a, from -1 to 1, earned one reward at once and another later. The observations in between were",
        "all alike, so the critic could not see the later reward coming.",
        "",
        "at once  later                          right advantage  best a  your mean",
    ]
    for deal, stake in zip(deals, stakes, strict=True):
        is_next_episode = deal.terminated or deal.truncated
        worth = deal.now + (0 if is_next_episode else deal.later * (gamma * lam) ** deal.delay)
        later = f"{deal.later:+.1f} a, {_when(deal)}"
        mark = "" if stake > DECIDED else " *"
        lines.append(f"{deal.now:+5.1f} a  {later:<30} {worth:+13.2f} a      +1  {stake:+9.2f}{mark}")
    return stakes, "\n".join(lines)


def _when(deal: Deal) -> str:
    if deal.terminated or deal.truncated:
        return f"after {'termination' if deal.terminated else 'truncation'}"
    return "at the next step" if deal.delay == 1 else f"{deal.delay} steps on"
