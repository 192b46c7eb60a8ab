"""The late rule, shared by Gradescope and by class grading."""

import math
from datetime import datetime, timedelta

from grader.formats.bundle import Late


def days_late(rule: Late, late_by: timedelta) -> int:
    """None within the grace. After it, each day or part of one since the due time counts."""
    if late_by <= timedelta(minutes=rule.grace_minutes):
        return 0
    return math.ceil(late_by / timedelta(days=1))


def percent_for(rule: Late, days: int) -> float:
    return min(days * rule.percent_per_day, rule.max_percent)


def penalty_percent(rule: Late, due: datetime, submitted: datetime) -> float:
    return percent_for(rule, days_late(rule, submitted - due))


def after_penalty(score: float, percent: float) -> float:
    return round(score * (100 - percent) / 100, 2)
