"""How often the agent updates."""

from grader.checks import Finding, Run


def check_pace(run: Run) -> None:
    """An agent that updates without torch's optimisers shows no count, and is judged by its values alone."""
    updates, due = run.optimisers.steps, len(run.trace) // run.settings["learn_every"]
    if 0 < updates < 0.6 * due:
        evidence = (
            f"In {len(run.trace):,} steps with learn_every {run.settings['learn_every']}, about {due:,} updates "
            f"were due. Your optimiser made {updates:,}."
        )
        raise Finding(evidence, "updates_too_rarely")
