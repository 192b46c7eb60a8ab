"""The late rule, shared by Gradescope and by class grading."""

import math
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from grader.formats.bundle import Late


def zone_named(name: str) -> tzinfo | None:
    """Raises ValueError."""
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone. Write it like Europe/Berlin.") from None


def days_late(rule: Late, due: datetime, submitted: datetime, zone: tzinfo | None) -> int:
    """0 within the grace. After it, each day or part of one since the due time counts.

    A day ends when the clocks of `zone` next show the due time, which is after 23 or 25 hours when they change.
    """

    def late_by(clock: tzinfo) -> timedelta:
        return submitted.astimezone(clock).replace(tzinfo=None) - due.astimezone(clock).replace(tzinfo=None)

    if late_by(timezone.utc) <= timedelta(minutes=rule.grace_minutes):
        return 0
    return max(math.ceil(late_by(zone or timezone.utc) / timedelta(days=1)), 1)


def percent_for(rule: Late, days: int) -> float:
    return min(days * rule.percent_per_day, rule.max_percent)


def after_penalty(score: float, percent: float) -> float:
    return min(round(score * (100 - percent) / 100, 2), score) if percent else score
