"""What the calls of a training show, whatever it has learned."""

from collections import Counter

from grader.judge.agents.finding import Finding
from grader.judge.agents.trial import Run
from grader.parts.mistakes import Optimiser, Stepping


def check_habits(run: Run) -> None:
    """Raise a Finding for a fault of the loop that is wrong in any agent. The world's episodes must be short."""
    _check_stepping(run)
    _check_optimiser(run)


def _check_stepping(run: Run) -> None:
    trace, budget = run.trace, run.settings["steps"]
    if len(trace) < 0.9 * budget:
        evidence = f"`settings.steps` was {budget:,}, and your function returned after {len(trace):,} steps."
        raise Finding(evidence, Stepping.STOPS_EARLY, final=True)

    ended = trace.terminated | trace.truncated
    interrupted = int((trace.first[1:] & ~ended[:-1]).sum())
    if interrupted > 0.2 * len(trace):
        evidence = f"{interrupted:,} of your {len(trace.seeds):,} resets came in the middle of an episode."
        raise Finding(evidence, Stepping.RESETS_MID_EPISODE, final=True)

    repeats = max(Counter(seed for seed in trace.seeds if seed is not None).values(), default=0)
    if repeats > max(5, len(trace.seeds) / 2):
        evidence = f"{repeats:,} of your {len(trace.seeds):,} resets were given one and the same seed."
        raise Finding(evidence, Stepping.SAME_SEED_EVERY_EPISODE, final=True)


def _check_optimiser(run: Run) -> None:
    """Faults of the optimiser that are wrong even where the values happen to come out right."""
    seen = run.optimisers
    if seen.uncleared > max(10, seen.steps / 4):
        evidence = (
            f"In {seen.uncleared:,} of your {seen.steps:,} updates, `backward` added to a gradient that an "
            "earlier update had already used."
        )
        raise Finding(evidence, Optimiser.GRADIENTS_NOT_CLEARED, final=True)
    if seen.with_state > 20:
        evidence = f"Your {seen.steps:,} updates were made by {seen.with_state:,} different optimisers."
        raise Finding(evidence, Optimiser.OPTIMISER_REBUILT, final=True)


def blame_optimiser(run: Run, evidence: str) -> None:
    """For an agent that has learned nothing: say so if its optimiser never did anything.

    One that did learn, and shows no step here, has only updated its weights without torch's optimisers.
    """
    seen = run.optimisers
    if seen.steps == 0:
        raise Finding(f"{evidence}\n\nNo torch optimiser took a step in this training.", Optimiser.NEVER_UPDATES)
    if seen.without_gradient == seen.steps:
        evidence += f"\n\nYour optimiser took {seen.steps:,} steps, and at none did its parameters have a gradient."
        raise Finding(evidence, Optimiser.STEP_WITHOUT_GRADIENT, final=True)
