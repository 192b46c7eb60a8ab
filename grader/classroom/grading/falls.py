"""Lists the settled grades that a change would lower, so that a person can agree to it first."""

from grader.classroom.facts.kinds import UNKNOWN_WORK
from grader.classroom.grading.calculation import ClassGrades
from grader.classroom.grading.grade import Grade
from grader.classroom.tables import shown
from grader.formats.points import tidy


def by_a_batch(before: ClassGrades, after: ClassGrades) -> list[str]:
    """A line for each student. Nobody has to agree to what a new hand-in earns."""
    is_rescaled = before.record.terms.maximum != after.record.terms.maximum

    def has_same_files(old: Grade, new: Grade) -> bool:
        if not old.handin or not new.handin:
            return False
        return old.handin.is_same_upload(new.handin) or (old.handin.work == UNKNOWN_WORK and is_rescaled)

    earlier = {grade.person.id: grade for grade in before.grades}
    pairs = [(old, new) for new in after.grades if (old := earlier.get(new.person.id)) and has_same_files(old, new)]
    return [line for old, new in pairs if (line := _fall(old, new, before, after))]


def by_a_worksheet(before: ClassGrades, after: ClassGrades, renewed: set[str]) -> list[str]:
    """Nobody has to agree to the first time that a hand-in is given. `renewed` are the students who have new files."""
    later, lines = {grade.person.id: grade for grade in after.grades}, []
    for old in before.grades:
        new = later.get(old.person.id)
        if old.person.id in renewed or old.participant is None:
            continue
        if new is None:
            lines.append(f"{old.person.label}: would have no hand-in")
        elif old.moodle_row or old.typed_time or old.owner != new.owner:
            lines.append(_fall(old, new, before, after) or _higher_penalty(old, new))
    return list(filter(None, lines))


def _fall(old: Grade, new: Grade, before: ClassGrades, after: ClassGrades) -> str:
    old_maximum, new_maximum = before.record.terms.maximum, after.record.terms.maximum
    if old.final is None:
        return ""
    was = f"{new.person.label}: {shown(old.final)} of {shown(old_maximum)}"
    if new.final is None:
        return f"{was} -> no final score. {new.story}"
    is_lower = new.final < old.final or tidy(new.final * old_maximum - old.final * new_maximum) < 0
    return f"{was} -> {shown(new.final)} of {shown(new_maximum)}" if is_lower else ""


def _higher_penalty(old: Grade, new: Grade) -> str:
    """A score that is not final yet would fall just the same, later and unseen."""
    if old.final is not None or new.timing.percent <= old.timing.percent:
        return ""
    return f"{new.person.label}: {shown(old.timing.percent)}% off for lateness -> {shown(new.timing.percent)}%"
