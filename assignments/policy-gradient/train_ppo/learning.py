"""The checks on the actor's mean: it finds each state's best action, and keeps it when rewards are uneven."""

import numpy as np

from grader.checks import Finding, Run, Trial
from grader.parts.mistakes import Actor, Advantage, Gaussian, Mistake, Optimiser

from .clipping import pull
from .policy import Numbers, in_words, policy_of, train, untrained
from .worlds import Lever, Targets, Wages

ROLLOUT = 128
# Right agents come within about 0.15 of the targets on average, and a mean that stops at 1 is off by 0.8.
TOLERANCE = 0.5
WANDERING = 0.65  # right agents stay within about 0.2 of 0 on average, and those without a baseline stray by 1.5


def examine_aim(trial: Trial) -> None:
    world = Targets(trial.rng, stay=ROLLOUT // 4)
    rollouts, rate = (36, 2e-3) if trial.is_last else (12, 4e-3)
    run = train(trial, world, rollouts, ROLLOUT, batch_size=ROLLOUT // 2, epochs=8, clip=0.3, learning_rate=rate)
    means = policy_of(run, world).mean
    if np.abs(means - world.targets).mean() <= TOLERANCE and _is_near(means, world.targets, 2 * TOLERANCE):
        return
    evidence = _side_by_side(world, run, means)
    if not trial.is_last:
        raise Finding(evidence)
    if mistake := _pattern(world, means):
        raise Finding(evidence, mistake)
    raise _follow_up(trial, world, run, evidence)


def _is_near(means: Numbers, wanted: Numbers, tolerance: float = TOLERANCE) -> bool:
    return bool((np.abs(means - wanted) <= tolerance).all())


def _pattern(world: Targets, means: Numbers) -> Mistake | None:
    targets = world.targets
    if _is_near(means, targets.clip(-1, 1), 0.1) or _is_near(means, targets.clip(0, 1), 0.1):
        return Actor.MEAN_LIMITED
    if means.min() >= 0 and means.max() > 1 and _is_near(means[targets < 0], np.zeros(1), 0.1):
        return Actor.MEAN_LIMITED
    is_learned = np.abs(means - targets) <= 0.4
    if is_learned.all(axis=0).any() and (np.abs(means - targets).mean(axis=0) > 1.3).any():
        return Gaussian.ONE_PART_LEARNED
    if is_learned[:2].all() and (np.abs(means - targets)[2:].max(axis=1) > 1.3).all():
        return Optimiser.ROLLOUT_PARTLY_USED
    return None


def _follow_up(trial: Trial, world: Targets, run: Run, evidence: str) -> Finding:
    """Train again with less to go wrong: one state, one rollout, and an action of one part."""
    lever = Lever(trial.rng, parts=1, luck=0)
    simple = pull(trial, lever, clip=0.3)
    both = f"{evidence}\n\n{simple.describe()}"
    if simple.gain < -0.08:
        return Finding(both, Actor.OBJECTIVE_MINIMISED)
    if simple.gain < 0.08:
        # Not the lever's run: in its one batch, normalised advantages that are broadcast cancel out.
        start = untrained(trial, run, world)
        if not start:
            return Finding(both)
        before, after = policy_of(start, world), policy_of(run, world)
        is_still = _is_near(before.mean, after.mean, 1e-3) or _is_near(before.std, after.std, 1e-5)
        return Finding(both, Actor.ACTOR_NOT_TRAINED if is_still else Advantage.ADVANTAGES_NOT_PAIRED)
    # The trace shows the policy that acted: in a quarter of the run, each state has about 300 actions.
    quarter = len(run.trace) // 4
    states, actions = world.states_of(run.trace.observations), run.trace.actions
    progress = (actions * np.sign(world.targets)[states]).mean(axis=1)
    learned = float((policy_of(run, world).mean * np.sign(world.targets)).mean())
    if abs(progress[-quarter:].mean()) < 0.15 and learned > 0.3:
        note = "In the last quarter of the run, your actions were on average no nearer to the best ones than 0 is."
        return Finding(f"{evidence}\n\n{note}", Actor.ACTS_WITH_THE_FIRST_POLICY)
    return Finding(
        f"{evidence}\n\nWith one state and one rollout, your policy did move towards the better actions. So look at "
        "what changes from one rollout to the next, and at whether each action is stored with its own observation."
    )


def _side_by_side(world: Targets, run: Run, means: Numbers) -> str:
    lines = [
        f"Your agent trained for {in_words(run, 'batch_size', 'epochs', 'learning_rate')}.",
        "Each rollout showed these states in turn. The nearer an action was to the best one, the more it earned.",
        f"A * marks each mean that is off by more than {TOLERANCE}.",
        "",
        "state  best action       your mean",
    ]
    for name, target, mean in zip("ABCD", world.targets, means, strict=True):
        mark = "" if _is_near(mean, target) else " *"
        lines.append(f"{name:^5}  [{target[0]:+.2f}, {target[1]:+.2f}]    [{mean[0]:+.2f}, {mean[1]:+.2f}]{mark}")
    return "\n".join(lines)


def examine_baseline(trial: Trial) -> None:
    """The rollouts are short, since the noise that a baseline removes is greatest in few steps."""

    def stray(wage: float) -> tuple[Run, float]:
        world = Wages(trial.rng, wage)
        run = train(trial, world, 100 if trial.is_last else 50, 24, epochs=5, clip=0.4, learning_rate=5e-3)
        return run, float(np.abs(policy_of(run, world).mean).mean())

    wage = 4.0
    run, distance = stray(wage)
    if distance <= WANDERING:
        return
    evidence = (
        f"Your agent trained for {in_words(run)}, in a world of four states. Two paid {wage:g} and two paid {-wage:g}, "
        f"whatever the action. Each part of an action also cost {Wages.COST} times its size, so 0 was best.\n\n"
        f"Your means ended {distance:.2f} from 0 on average. Those of a right PPO stay within {WANDERING}."
    )
    if trial.is_last and (even := stray(wage=0.0)[1]) < WANDERING:
        raise Finding(
            f"{evidence} When all four states paid the same, yours stayed within {even:.2f}.", Advantage.NO_BASELINE
        )
    raise Finding(evidence)
