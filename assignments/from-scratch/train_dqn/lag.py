"""The check on the target network: on a treadmill, a value sinks only as fast as its target lets it."""

from grader.checks import Finding, Trial, blame_optimiser
from grader.parts.mistakes import Gradient, TargetNetwork

from .pace import check_pace
from .worlds import STILL, Treadmill


def examine(trial: Trial) -> None:
    world = Treadmill(trial.rng)
    steps = 1440 if trial.is_last else 240
    run = trial.train(
        world,
        steps=steps,
        learn_every=1,
        learning_rate=1e-2,
        batch_size=32,
        gamma=0.999,
        tau=STILL,
        epsilon_start=1.0,
        epsilon_end=1.0,
    )
    check_pace(run, share=0.3)  # a warm-up may fill much of so short a run
    other, value = sorted(run.ask(world.codes, shape=world.shape)[0])
    # Both actions have the same target. A gradient through it lifts the better one a whole cost above the other.
    are_alike = value - other < 0.5 * world.cost
    # A network that is copied every 20 steps loses one cost each time. Overshooting may add as much again.
    lowest = -world.cost * steps / 10
    if lowest < value < -0.8 * world.cost and are_alike:
        return
    evidence = (
        f"Your agent took {steps:,} steps in a world of one state, where every step pays {-world.cost}, with "
        f"gamma 0.999, learn_every 1 and tau {STILL:.6f}. A target network that hardly moves holds Q near "
        f"{-world.cost}. One that is copied every 20 steps lets it sink to about {lowest / 2:.0f}. "
        f"Its two actions are alike, and you value them at {value:.1f} and {other:.1f}."
    )
    if not value > lowest:
        raise Finding(evidence, TargetNetwork.NO_TARGET_NETWORK)
    if abs(value) < 0.2 * world.cost and are_alike:
        blame_optimiser(run, evidence)
    raise Finding(evidence, Gradient.GRADIENT_THROUGH_TARGET)
