"""Reward tasks: an agent is trained with the student's rules, then measured in the judge's own world."""
