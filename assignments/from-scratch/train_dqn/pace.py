"""How often the agent updates."""

from grader.checks import Finding, Run
from grader.parts.mistakes import Optimiser


def check_pace(run: Run, share: float) -> None:
    """At least this share of the updates must be made. An agent that uses no torch optimiser shows no count."""
    updates, due = run.optimisers.steps, len(run.trace) // run.settings["learn_every"]
    if 0 < updates < share * due:
        evidence = (
            f"In {len(run.trace):,} steps with learn_every {run.settings['learn_every']}, about {due:,} updates "
            f"were due. Your optimiser made {updates:,}."
        )
        raise Finding(evidence, Optimiser.UPDATES_TOO_RARELY)
