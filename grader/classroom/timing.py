"""When each hand-in came, when it was due, and what that costs."""

from datetime import datetime, timedelta

from grader.classroom.concerns import Concern
from grader.classroom.grades import Grade
from grader.classroom.policy import Policy
from grader.classroom.worksheets import Worksheet
from grader.errors import Refusal
from grader.formats import lateness
from grader.text import counted


def fill_in(grades: list[Grade], policy: Policy, worksheet: Worksheet | None) -> list[str]:
    """Set each grade's timing, and return what of the late rule could not be applied."""
    handed_in = [grade for grade in grades if grade.handin]
    for grade in handed_in:
        _set_times(grade, policy, worksheet)
        _set_cost(grade, policy, _late_by(grade, policy, worksheet))
        grade.attention += _concerns(grade, policy)
    untimed = sum(not grade.timing.is_known for grade in handed_in)
    if untimed and policy.due:
        return [f"The download has no trustworthy time for {untimed} of the students, so none of them is marked down."]
    if untimed and policy.late.percent_per_day:
        return ["There is a late penalty but no due time, so it was not applied. Set `due` in late.toml."]
    return []


def _set_times(grade: Grade, policy: Policy, worksheet: Worksheet | None) -> None:
    def from_moodle(text: str) -> datetime | None:
        if text and worksheet and policy.zone and grade.participant:
            return worksheet.moment(grade.participant, text, policy.zone)
        return None

    assert grade.handin
    timing, participant = grade.timing, grade.participant
    timing.submitted = grade.extension.submitted or grade.handin.submitted
    extended = grade.extension.due
    if participant:
        timing.submitted = timing.submitted or from_moodle(participant.submitted)
        extended = extended or from_moodle(participant.extension)
    timing.due = extended or policy.due
    timing.is_extended = timing.due != policy.due or bool(participant and participant.extension)


def _late_by(grade: Grade, policy: Policy, worksheet: Worksheet | None) -> timedelta | None:
    """None if it is not known."""
    timing, participant = grade.timing, grade.participant
    if timing.due and timing.submitted:
        return timing.submitted - timing.due
    if not worksheet or not participant:
        return None
    if timing.due and participant.submitted and policy.late.percent_per_day:
        raise Refusal(
            "The worksheet's times have no time zone, so they cannot be compared with the due time. "
            'In late.toml, set time_zone to that of your Moodle profile, as in time_zone = "Europe/Berlin".'
        )
    if worksheet.is_english and (participant.late_by or participant.submitted):
        return participant.late_by or timedelta(0)
    return None


def _set_cost(grade: Grade, policy: Policy, late_by: timedelta | None) -> None:
    timing = grade.timing
    timing.is_known = late_by is not None
    timing.days_late = lateness.days_late(policy.late, late_by or timedelta(0))
    timing.slip_days = min(timing.slip_days, timing.days_late)
    timing.is_left_to_platform = bool(policy.platform_deducts) and platform_calls_it_late(grade)
    if not timing.is_left_to_platform:
        timing.percent = lateness.percent_for(policy.late, timing.days_late - timing.slip_days)


def platform_calls_it_late(grade: Grade) -> bool:
    return bool(grade.handin and grade.handin.flagged_late) or bool(grade.participant and grade.participant.late_by)


def _concerns(grade: Grade, policy: Policy) -> list[Concern]:
    timing, participant = grade.timing, grade.participant
    if timing.is_left_to_platform:
        if not timing.is_extended and not timing.slip_days:
            return []
        cause = "It has an extension or slip days here, but the platform calls it late and will take points off."
        return [Concern(cause, "Give the extension on the platform too.")]
    if grade.handin and grade.handin.flagged_late and not timing.submitted:
        cause = "Canvas marks it late but gives no time, so nothing is taken off."
        return [Concern(cause, "Add the time to extensions.csv.")]
    if not participant or not timing.days_late:
        return []
    if participant.late_by and not policy.late.percent_per_day:
        cause = f'Moodle says "{participant.status}", but no late penalty is set, so nothing is taken off.'
        return [Concern(cause, "To take points off, set percent_per_day in late.toml.")]
    if timing.percent and participant.status.startswith("Submitted for") and not participant.late_by:
        cause = f"It is marked down as {counted(timing.days_late, 'day')} late, but Moodle does not call it late."
        return [Concern(cause, "Check `due` and `time_zone` in late.toml, or add an extension.")]
    return []
