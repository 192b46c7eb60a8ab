"""The checks of an agent task that names its algorithm. Two read the agent's updates, and one watches it learn."""

import numpy as np

from grader.formats.diagnosis import ALGORITHMS
from grader.judge.agents import markets
from grader.judge.agents.demands import other_algorithm
from grader.judge.agents.finding import Finding
from grader.judge.agents.habits import blame_optimiser, check_habits
from grader.judge.agents.trial import Trial
from grader.parts.mistakes import Form

# How far an action, or one action's score less the other's, must lean the right way. An untrained network's seldom do.
_CLEAR = 0.2


def test_updates(trial: Trial) -> None:
    """Its updates are free of faults."""
    for fault in trial.diagnose().findings:
        raise Finding(fault.evidence, fault.mistake, final=True)


def test_algorithm(trial: Trial) -> None:
    """It is the algorithm that its docstring asks for."""
    wanted, diagnosis = trial.task.algorithm, trial.diagnose()
    if wanted and not diagnosis.unread and (other := other_algorithm(trial.task, diagnosis)):
        evidence = f"Your updates are those of {ALGORITHMS[other]}, and the task asks for {ALGORITHMS[wanted]}."
        raise Finding(evidence, Form.ANOTHER_ALGORITHM, final=True)


def test_learning(trial: Trial) -> None:
    """It learns when a later reward is worth a cost now."""
    is_continuous = trial.task.is_continuous
    world = markets.Markets(trial.rng, is_continuous)
    steps = trial.task.learning_steps * (2 if trial.attempt else 1)
    run = trial.train(world, steps=steps, gamma=markets.GAMMA)
    check_habits(run)
    said = run.ask(markets.OBSERVATIONS, shape=(markets.COUNT, 1 if is_continuous else 2))
    buying = world.directions * (said[:, 0] if is_continuous else said[:, 1] - said[:, 0])
    is_cheap = world.prices == markets.CHEAP
    buys, sells = buying[is_cheap] > _CLEAR, buying[~is_cheap] < -_CLEAR
    if np.all([buys, sells]):
        return
    evidence = (
        f"In each of {markets.COUNT} markets, buying costs a price now and earns {markets.PAYOUT:g} a step later. "
        f"Selling does the reverse. With gamma = {markets.GAMMA}, the later reward is worth "
        f"{markets.GAMMA * markets.PAYOUT:g}. After {run.settings['steps']:,} steps:\n\n"
        "price   better   your agent clearly prefers that in\n"
        f"{markets.CHEAP:5}   buy      {buys.sum()} of {len(buys)} markets\n"
        f"{markets.DEAR:5}   sell     {sells.sum()} of {len(sells)} markets"
    )
    if run.optimisers.steps:
        blame_optimiser(run, evidence)
    raise Finding(evidence)
