"""When each hand-in came, when it was due, and what that costs. Days are counted on the course's clock."""

from collections import defaultdict
from datetime import datetime, timezone, tzinfo

from grader.classroom.concerns import Concern
from grader.classroom.downloads import PLATFORMS
from grader.classroom.facts.record import ClassRecord
from grader.classroom.gradebooks.worksheets import Participant
from grader.classroom.grading.grade import Grade, GradeStep, with_reason
from grader.classroom.staff.files import Extension, StaffFiles
from grader.classroom.tables import shown
from grader.errors import Refusal
from grader.formats import lateness
from grader.text import counted


def platform_calls_it_late(grade: Grade) -> bool:
    return bool(grade.handin and grade.handin.flagged_late) or bool(grade.participant and grade.participant.is_late)


def on_the_clock(moment: datetime, clock: tzinfo) -> str:
    return moment.astimezone(clock).strftime("%Y-%m-%d %H:%M %Z")


class LateRule:
    def __init__(self, record: ClassRecord, staff: StaffFiles, grades: list[Grade]) -> None:
        self._record, self._staff, self._rule = record, staff, staff.late
        self._platform = PLATFORMS.get(record.source, "The platform")
        self._untimed = 0
        self._shared: dict[str, list[Extension]] = defaultdict(list)  # the extensions of each hand-in's students
        for grade in grades:
            if grade.extension:
                self._shared[grade.owner].append(grade.extension.value)
        self._extended_in_moodle = {each.owner for each in grades if each.participant and each.participant.own_due}

    def apply(self, grade: Grade) -> None:
        if grade.handin is None:
            return
        timing = grade.timing
        self._set_times(grade)
        days = self._days_late(grade)
        timing.is_known, timing.days_late = days is not None, days or 0
        timing.slip_days = min(timing.slip_days, timing.days_late)
        timing.is_left_to_platform = bool(self._staff.platform_deducts) and platform_calls_it_late(grade)
        self._untimed += not timing.is_known
        if not timing.is_left_to_platform and not grade.is_set_by_hand:
            timing.percent = lateness.percent_for(self._rule, timing.days_late - timing.slip_days)
        grade.concerns += self._concerns(grade)
        if grade.is_set_by_hand:
            return
        if not self._keeps_recorded_percent(grade):
            grade.steps += [GradeStep(text, is_personal=True) for text in self._account(grade)]
        if timing.percent and grade.score:
            grade.score = lateness.after_penalty(grade.score, timing.percent)
            grade.steps.append(GradeStep(f"{shown(timing.percent)}% is taken off for lateness.", grade.score, True))
        elif timing.percent and grade.score is None:
            grade.steps.append(GradeStep(f"{shown(timing.percent)}% will be taken off for lateness.", None, True))

    def notes(self) -> list[str]:
        """What of the late rule could not be applied."""
        if self._untimed and self._staff.due:
            students = f"{self._untimed} of the students"
            return [f"The download has no trustworthy time for {students}, so none of them is marked down."]
        if self._untimed and self._rule.percent_per_day and not self._record.terms.late_percents:
            return ["There is a late penalty but no due time, so it was not applied. Set `due` in late.toml."]
        return []

    def _set_times(self, grade: Grade) -> None:
        """A student's own row comes first, then the latest of their group's, then the platform, then the course."""
        assert grade.handin
        timing, participant = grade.timing, grade.participant
        own = grade.extension.value if grade.extension else Extension()
        shared = self._shared[grade.owner]
        timing.submitted = own.submitted or max((each.submitted for each in shared if each.submitted), default=None)
        timing.submitted = timing.submitted or grade.handin.submitted
        dues = [each.due for each in shared if each.due]
        if participant:
            timing.submitted = timing.submitted or self._in_moodle(self._as_graded(grade, participant), "submitted")
            dues += filter(None, [self._in_moodle(participant, "own_due")])
        if own.due and self._record.source != "gradescope":  # whose autograder gives a group its latest
            dues = [own.due]
        timing.due = max(dues, default=self._staff.due)
        timing.is_extended = timing.due != self._staff.due or bool(participant and participant.own_due and not dues)

    def _in_moodle(self, participant: Participant, which: str) -> datetime | None:
        text = getattr(participant, which)
        return participant.moment(text).replace(tzinfo=self._staff.zone) if text and self._staff.zone else None

    def _as_graded(self, grade: Grade, participant: Participant) -> Participant:
        """Their row in the first worksheet after the graded files came. A later one may time a newer hand-in."""
        assert grade.dossier
        first = min(grade.dossier.worksheets_before, len(self._record.worksheets) - 1)
        then = self._record.worksheet_at(first).participants.get(participant.person.id, participant)
        if not then.submitted or not participant.submitted or then.submitted == participant.submitted:
            return participant
        return participant if then.moment(then.submitted) == participant.moment(participant.submitted) else then

    def _days_late(self, grade: Grade) -> int | None:
        """None if it is not known."""
        timing, zone = grade.timing, self._staff.zone
        if timing.due and timing.submitted:
            return lateness.days_late(self._rule, timing.due, timing.submitted, zone)
        if not grade.participant or not grade.participant.submitted:
            return None
        if timing.due and self._rule.percent_per_day:
            raise Refusal(
                "The worksheet's times have no time zone, so they cannot be compared with the due time. "
                'In late.toml, set time_zone to that of your Moodle profile, as in time_zone = "Europe/Berlin".'
            )
        participant = self._as_graded(grade, grade.participant)
        if participant.late_by is None:
            return None if participant.is_late else 0
        # Moodle's own count. Without a zone the time is unknown, and then any moment will do.
        submitted = (timing.submitted or datetime.fromtimestamp(0, timezone.utc)).astimezone(timezone.utc)
        return lateness.days_late(self._rule, submitted - participant.late_by, submitted, zone)

    def _keeps_recorded_percent(self, grade: Grade) -> bool:
        recorded = self._record.terms.late_percents.get(grade.person.id, grade.timing.percent)
        if recorded == grade.timing.percent:
            return False
        grade.timing.percent = recorded
        cause = f"Release 0.1 took {shown(recorded)}% off, and the late rule in this folder does not give that."
        grade.concerns.append(Concern(cause, "That still counts. Run the batch once, to bring in the manifest's rule."))
        return True

    def _account(self, grade: Grade) -> list[str]:
        timing, clock = grade.timing, self._staff.clock
        told = [self._extension(grade)] if timing.is_extended else []
        if timing.is_left_to_platform:
            return [*told, f"It was late. {self._platform} applies the course's late policy to this score."]
        came = f"handed in at {on_the_clock(timing.submitted, clock)}" if timing.submitted else ""
        if not timing.days_late:
            return [*told, f"It was {came}, in time."] if told and came else told
        days = counted(timing.days_late, "day")
        if came and timing.due:
            told.append(f"It was due at {on_the_clock(timing.due, clock)} and {came}, which counts as {days} late.")
        else:
            told.append(f"By {self._platform}'s count it was late, which counts as {days}.")
        if timing.slip_days:
            told.append(f"{counted(timing.slip_days, 'slip day')} went to it.")
        return told if timing.percent else [*told, "Nothing is taken off."]

    def _extension(self, grade: Grade) -> str:
        due, participant = grade.timing.due, grade.participant
        is_unread = participant is not None and due in (None, self._staff.due)
        until = on_the_clock(due, self._staff.clock) if due and not is_unread else participant and participant.own_due
        if grade.extension and due and grade.extension.value.due == due:
            return with_reason(f"An extension ran until {until}", grade.extension.value.reason)
        if due in [each.due for each in self._shared[grade.owner] if each.due]:
            return f"The group's extension ran until {until}."
        return f"Moodle gave it a due time of its own: {until}."

    def _concerns(self, grade: Grade) -> list[Concern]:
        timing, participant = grade.timing, grade.participant
        found = []
        if participant and (then := self._as_graded(grade, participant)) is not participant:
            cause = f"Moodle now has a hand-in of {participant.submitted}. The one graded is of {then.submitted}."
            found.append(Concern(cause, "Download the submissions again, and run the batch with --worksheet."))
        if timing.is_left_to_platform:
            if timing.is_extended or timing.slip_days:
                cause = (
                    "It has an extension or slip days here, but the platform calls it late and will take points off."
                )
                found.append(Concern(cause, "Give the extension on the platform too."))
        elif platform_calls_it_late(grade) and not timing.is_known and not timing.is_extended:
            if timing.submitted or (participant and participant.submitted):
                cause = f"{self._platform} marks it late, but no due time is set here, so nothing is taken off."
                found.append(Concern(cause, "Set `due` and `time_zone` in late.toml."))
            else:
                cause = f"{self._platform} marks it late but gives no time, so nothing is taken off."
                found.append(Concern(cause, "Give the time at which it came, or an extension."))
        elif participant and timing.days_late:
            found += self._disagreements(grade, participant)
        return found

    def _disagreements(self, grade: Grade, participant: Participant) -> list[Concern]:
        if participant.is_late and not self._rule.percent_per_day:
            cause = f'Moodle says "{participant.status}", but no late penalty is set, so nothing is taken off.'
            return [Concern(cause, "To take points off, set percent_per_day in late.toml.")]
        if grade.timing.percent and not participant.is_late and not participant.is_draft:
            days = counted(grade.timing.days_late, "day")
            cause = f"It is marked down as {days} late, but Moodle does not call it late."
            return [Concern(cause, "Check `due` and `time_zone` in late.toml, or give an extension.")]
        if grade.timing.percent and not grade.timing.is_extended and grade.owner in self._extended_in_moodle:
            cause = "It is marked down as late, and another member of its group has an extension in Moodle."
            return [Concern(cause, "If that was meant for the whole group, give them an extension here.")]
        return []
