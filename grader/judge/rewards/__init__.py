"""Reward tasks: an agent is trained with the student's code, then measured in the judge's own world."""
