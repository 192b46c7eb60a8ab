"""The checks of a PPO. Each leans on what the ones before it have shown.

Each has four tries. The last trains longer, for an agent that is right but slow or unsteady.
"""

from grader.checks import Trial

from . import acting, clipping, credit, critic, learning, spread


def test_acting(trial: Trial) -> None:
    """It steps as its docstring says, and draws its actions from its actor's Gaussian."""
    acting.examine(trial)


def test_who_acts(trial: Trial) -> None:
    """The actor that draws its actions is the one that it trains."""
    acting.examine_who_acts(trial)


def test_clipping(trial: Trial) -> None:
    """However many passes it makes over a rollout, the policy moves only as far as `clip` allows."""
    clipping.examine_limit(trial)


def test_ratio(trial: Trial) -> None:
    """The ratio that it clips is that of the whole action, as it was drawn."""
    clipping.examine_parts(trial)
    clipping.examine_bounds(trial)


def test_critic(trial: Trial) -> None:
    """Its critic learns the true values of a small world, wherever episodes and rollouts end."""
    critic.examine(trial)


def test_actor(trial: Trial) -> None:
    """Its actor learns the best action of each state."""
    learning.examine_aim(trial)


def test_standard_deviation(trial: Trial) -> None:
    """Its standard deviation is learned, and is the one that it acts with."""
    spread.examine(trial)


def test_credit(trial: Trial) -> None:
    """An action is credited with its own episode's later rewards, weighted by gamma * lam for each step."""
    credit.examine_reach(trial)
    credit.examine_weight(trial)


def test_baseline(trial: Trial) -> None:
    """An action is judged against its own state's value."""
    learning.examine_baseline(trial)
