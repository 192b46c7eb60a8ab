"""When each hand-in came, when it was due, and what that costs. Days are counted on the course's clock."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime, timezone, tzinfo

from grader.classroom.concerns import Concern
from grader.classroom.downloads import PLATFORMS
from grader.classroom.facts.record import ClassRecord
from grader.classroom.gradebooks.worksheets import Participant
from grader.classroom.grading.grade import Grade, GradeStep, with_reason
from grader.classroom.staff.files import Deadline, StaffFiles
from grader.classroom.tables import shown
from grader.errors import Refusal
from grader.formats import lateness
from grader.text import counted


def platform_calls_it_late(grade: Grade) -> bool:
    return bool(grade.handin and grade.handin.flagged_late) or bool(grade.participant and grade.participant.is_late)


def on_the_clock(moment: datetime, clock: tzinfo) -> str:
    return moment.astimezone(clock).strftime("%Y-%m-%d %H:%M %Z")


class ClassLateness:
    """Applies today's late rule or, with --keep-higher, a kinder one under which the same files were graded."""

    def __init__(self, record: ClassRecord, staff: StaffFiles, grades: list[Grade]) -> None:
        self._record, self._staff, self._grades = record, staff, grades
        groups: dict[str, list[Grade]] = defaultdict(list)
        for grade in grades:
            groups[grade.owner].append(grade)
        self._today = LateRule(record, staff, Deadline(staff.due, staff.late, staff.zone), groups)
        earlier = staff.earlier_deadlines if record.keep_higher else {}
        self._earlier = {at: LateRule(record, staff, deadline, groups) for at, deadline in earlier.items()}

    def apply(self, grade: Grade) -> None:
        if grade.dossier is None:
            return
        since = grade.dossier.first_terms[grade.dossier.handin.work]
        rule = self._today
        if earlier := [each for at, each in self._earlier.items() if at >= since]:
            rule = min([self._today, *reversed(earlier)], key=lambda each: each.percent_for(grade))
            grade.timing.kept_over = None if rule is self._today else self._today.percent_for(grade)
        rule.apply(grade)

    def notes(self) -> list[str]:
        """What of the late rule could not be applied."""
        timings = [grade.timing for grade in self._grades if grade.handin]
        untimed = sum(not each.is_known and each.kept_over is None for each in timings)
        if untimed and self._staff.due:
            students = f"{untimed} of the students"
            return [f"The download has no trustworthy time for {students}, so none of them is marked down."]
        if untimed and self._staff.late.percent_per_day and not self._record.terms.late_percents:
            return ["There is a late penalty but no due time, so it was not applied. Set `due` in late.toml."]
        return []


class LateRule:
    def __init__(
        self, record: ClassRecord, staff: StaffFiles, deadline: Deadline, groups: dict[str, list[Grade]]
    ) -> None:
        """`groups` has the students of each hand-in, by its owner."""
        self._record, self._staff, self._groups = record, staff, groups
        self._due, self._rule, self._zone = deadline
        self._platform = PLATFORMS.get(record.source, "The platform")

    def percent_for(self, grade: Grade) -> float:
        """What this rule would take off. The grade stays as it is."""
        trial = replace(grade, timing=replace(grade.timing))
        self._measure(trial)
        return trial.timing.percent

    def apply(self, grade: Grade) -> None:
        timing = grade.timing
        self._measure(grade)
        grade.concerns += self._doubts_about_the_time(grade)
        grade.concerns += self._concerns(grade) if timing.kept_over is None else []
        if grade.is_set_by_hand:
            return
        if not self._keeps_recorded_percent(grade):
            grade.steps += [GradeStep(text, is_personal=True) for text in self._account(grade)]
        if timing.percent and grade.score:
            grade.score = lateness.after_penalty(grade.score, timing.percent)
            grade.steps.append(GradeStep(f"{shown(timing.percent)}% is taken off for lateness.", grade.score, True))
        elif timing.percent and grade.score is None:
            grade.steps.append(GradeStep(f"{shown(timing.percent)}% will be taken off for lateness.", None, True))
        if timing.kept_over is not None:
            text = f"A new late rule would take off {shown(timing.kept_over)}%. The earlier rule is kept."
            grade.steps.append(GradeStep(text, is_personal=True))

    def _measure(self, grade: Grade) -> None:
        timing = grade.timing
        self._set_times(grade)
        days = self._days_late(grade)
        timing.rule, timing.is_known, timing.days_late = self._rule, days is not None, days or 0
        timing.slip_days = min(timing.slip_days, timing.days_late)
        timing.is_left_to_platform = bool(self._staff.platform_deducts) and platform_calls_it_late(grade)
        if not timing.is_left_to_platform and not grade.is_set_by_hand:
            timing.percent = lateness.percent_for(self._rule, timing.days_late - timing.slip_days)

    def _typed_time(self, grade: Grade) -> datetime | None:
        shared = [each.typed_time for each in self._groups[grade.owner] if each.typed_time]
        return grade.typed_time or max(shared, default=None)

    def _typed_dues(self, grade: Grade) -> list[datetime]:
        extensions = [each.extension.value for each in self._groups[grade.owner] if each.extension]
        return [each.due for each in extensions if each.due]

    def _set_times(self, grade: Grade) -> None:
        """A student's own row comes first, then the latest of their group's, then the platform, then the course."""
        assert grade.handin
        timing, participant = grade.timing, grade.participant
        timing.submitted = self._typed_time(grade) or grade.handin.submitted
        if grade.moodle_row:
            timing.submitted = timing.submitted or self._in_moodle(grade.moodle_row, "submitted")
        dues = self._typed_dues(grade)
        if participant:
            dues += filter(None, [self._in_moodle(participant, "own_due")])
        own = grade.extension.value.due if grade.extension else None
        if own and self._record.source != "gradescope":  # whose autograder gives a group its latest
            dues = [own]
        timing.due = max(dues, default=self._due)
        timing.is_extended = timing.due != self._due or bool(participant and participant.own_due and not dues)

    def _in_moodle(self, participant: Participant, which: str) -> datetime | None:
        text = getattr(participant, which)
        return participant.moment(text).replace(tzinfo=self._zone) if text and self._zone else None

    def _days_late(self, grade: Grade) -> int | None:
        """None if it is not known."""
        timing, row = grade.timing, grade.moodle_row
        if timing.due and timing.submitted:
            return lateness.days_late(self._rule, timing.due, timing.submitted, self._zone)
        if row is None:
            return None
        if timing.due and self._rule.percent_per_day:
            raise Refusal(
                "The worksheet's times have no time zone, so they cannot be compared with the due time. "
                'In late.toml, set time_zone to that of your Moodle profile, as in time_zone = "Europe/Berlin".'
            )
        if row.late_by is None:
            return None if row.is_late else 0
        # Moodle's own count. Without a zone the time is unknown, and then any moment will do.
        submitted = (timing.submitted or datetime.fromtimestamp(0, timezone.utc)).astimezone(timezone.utc)
        return lateness.days_late(self._rule, submitted - row.late_by, submitted, self._zone)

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
        is_unread = participant is not None and due in (None, self._due)
        until = on_the_clock(due, self._staff.clock) if due and not is_unread else participant and participant.own_due
        if grade.extension and due and grade.extension.value.due == due:
            return with_reason(f"An extension ran until {until}", grade.extension.value.reason)
        if due in self._typed_dues(grade):
            return f"The group's extension ran until {until}."
        return f"Moodle gave it a due time of its own: {until}."

    def _doubts_about_the_time(self, grade: Grade) -> list[Concern]:
        """Each says that a time is, or may be, that of other files."""
        assert grade.dossier
        latest, row, typed = grade.participant, grade.moodle_row, self._typed_time(grade)
        found = []
        outdated = [each.outdated_time for each in ([grade] if typed else self._groups[grade.owner])]
        if time := next(filter(None, outdated), None):
            when = on_the_clock(time, self._staff.clock)
            cause = f"The time in extensions.csv, {when}, was given for another hand-in, so it does not count."
            found.append(Concern(cause, "Give the time at which these files came, or remove that one."))
        is_in_time = typed and grade.timing.due and typed <= grade.timing.due and not grade.timing.is_extended
        if is_in_time and grade.dossier.earlier and grade.dossier.handin.flagged_late:
            cause = f"{self._platform} marks its latest hand-in late, and the time in extensions.csv is in time."
            found.append(Concern(cause, "Check that this is not the time of an earlier hand-in."))
        if latest and row and grade.has_newer_handin:
            cause = f"Moodle now has a hand-in of {latest.submitted}. The one graded is of {row.submitted}."
            step = (
                "Download the submissions again, and run the batch. If the files are the same and the new time "
                "should count, give the worksheet to `grade regrade --worksheet`."
            )
            found.append(Concern(cause, step))
        if latest and not row and not typed and (grade.dossier.earlier or self._rule.percent_per_day):
            why = f": {latest.submitted} is not later than another hand-in's" if latest.submitted else ""
            cause = f"The worksheet has no time for these files{why}. So nothing is taken off."
            step = "Download the worksheet again, for the batch or `grade export`. Or give the time at which they came."
            found.append(Concern(cause, step))
        return found

    def _concerns(self, grade: Grade) -> list[Concern]:
        timing, row = grade.timing, grade.moodle_row
        found = []
        if timing.days_late and self._due and timing.due in self._typed_dues(grade) and timing.due < self._due:
            until, usual = (on_the_clock(each, self._staff.clock) for each in (timing.due, self._due))
            cause = f"Its extension ends at {until}, which is before the usual due time, {usual}."
            found.append(Concern(cause, "Correct the extension, or remove it."))
        if timing.is_left_to_platform:
            if timing.is_extended or timing.slip_days:
                cause = (
                    "It has an extension or slip days here, but the platform calls it late and will take points off."
                )
                found.append(Concern(cause, "Give the extension on the platform too."))
        elif platform_calls_it_late(grade) and not timing.is_known and not timing.is_extended:
            if timing.submitted or row:
                cause = f"{self._platform} marks it late, but no due time is set here, so nothing is taken off."
                found.append(Concern(cause, "Set `due` and `time_zone` in late.toml."))
            elif not grade.participant:
                cause = f"{self._platform} marks it late but gives no time, so nothing is taken off."
                found.append(Concern(cause, "Give the time at which it came, or an extension."))
        elif row and timing.days_late:
            found += self._disagreements(grade, row)
        return found

    def _disagreements(self, grade: Grade, participant: Participant) -> list[Concern]:
        if participant.is_late and not self._rule.percent_per_day:
            cause = f'Moodle says "{participant.status}", but no late penalty is set, so nothing is taken off.'
            return [Concern(cause, "To take points off, set percent_per_day in late.toml.")]
        if grade.timing.percent and not participant.is_late and not participant.is_draft:
            days = counted(grade.timing.days_late, "day")
            cause = f"It is marked down as {days} late, but Moodle does not call it late."
            return [Concern(cause, "Check `due` and `time_zone` in late.toml, or give an extension.")]
        has_extension = any(each.participant and each.participant.own_due for each in self._groups[grade.owner])
        if grade.timing.percent and not grade.timing.is_extended and has_extension:
            cause = "It is marked down as late, and another member of its group has an extension in Moodle."
            return [Concern(cause, "If that was meant for the whole group, give them an extension here.")]
        return []
