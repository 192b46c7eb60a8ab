"""The check on replay: rewards change during the run, and the values show which steps are still learned from."""

from grader.checks import Finding, Trial, blame_optimiser
from grader.parts.mistakes import Replay

from .worlds import Seasons


def examine(trial: Trial) -> None:
    memory, rate = (1280, 5e-3) if trial.is_last else (320, 1e-2)
    steps = memory * 17 // 4
    # The late change leaves time for an agent that learns only from its newest batch to settle on the new reward.
    world = Seasons(trial.rng, early_change=steps - 7 * memory // 4, late_change=steps - 3 * memory // 8)
    run = trial.train(
        world,
        steps=steps,
        memory=memory,
        learn_every=4,
        learning_rate=rate,
        gamma=0.0,
        epsilon_start=1.0,
        epsilon_end=1.0,
    )
    learned = run.ask(world.codes, shape=world.shape).mean(axis=1)
    # On this scale 1 is a state's first reward and -1 its second. A right agent has -1 and about 0.25.
    early, late = (learned * world.first_rewards)[[world.early, world.late]]

    def evidence(state: int, expected: float) -> str:
        first = world.first_rewards[state]
        return (
            f"Your agent took {steps:,} steps, with gamma 0 and memory {memory:,}. One state paid {first:+.0f} up to "
            f"step {world.changes[state]:,}, and {-first:+.0f} after that. Over the last {memory:,} steps it paid "
            f"{expected * first:+.2f} on average. Your Q for it is {learned[state]:+.2f}."
        )

    if not early < -0.7:
        if max(abs(early), abs(late)) < 0.4:
            blame_optimiser(run, evidence(world.early, -1))
        if abs(early - 1) < 0.15 and abs(late - 1) < 0.15:
            raise Finding(evidence(world.early, -1), Replay.MEMORY_KEEPS_OLDEST)
        raise Finding(evidence(world.early, -1), Replay.MEMORY_NOT_LIMITED if early < 0.85 and late > 0.5 else None)
    if not late > -0.35:
        raise Finding(evidence(world.late, 0.25), Replay.LEARNS_FROM_NEWEST_ONLY)
