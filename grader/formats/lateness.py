"""The late rule, shared by Gradescope and by class grading."""

import math
from datetime import datetime, timedelta

from grader.formats.bundle import Late


def penalty_percent(rule: Late, due: datetime, submitted: datetime) -> float:
    """Nothing within the grace. After it, each day or part of one since the due time counts."""
    if submitted - due <= timedelta(minutes=rule.grace_minutes):
        return 0.0
    days = math.ceil((submitted - due) / timedelta(days=1))
    return min(days * rule.percent_per_day, rule.max_percent)


def after_penalty(score: float, percent: float) -> float:
    return round(score * (100 - percent) / 100, 2)
