"""Applies an override, and notes the raw score on which it was set, so that a regrade cannot outdate it unseen."""

from grader.classroom.concerns import Concern
from grader.classroom.facts.kinds import OverrideRead
from grader.classroom.facts.record import ClassRecord
from grader.classroom.grading.grade import Grade, GradeStep, with_reason
from grader.classroom.tables import shown
from grader.formats.points import tidy

_KEEP_OR_NOT = "Remove the override, or reword its reason to keep it."


def apply(grade: Grade, maximum: float) -> None:
    if grade.override is None:
        return
    points, is_adjustment, reason = grade.override.value
    if not is_adjustment:
        grade.score, grade.state = points, "final"
        text = f"The instructor set the score to {shown(points)}"
    elif grade.score is None:
        text = f"Once there is a score, the instructor {'takes off' if points < 0 else 'adds'} {shown(abs(points))}"
    else:
        before, after = grade.score, grade.score + points
        after = round(after, 2) if before == round(before, 2) else tidy(after)  # a third stays a third
        grade.score = min(max(after, 0), maximum)
        text = _adjusted(points, round(grade.score - before, 2), maximum)
    grade.steps.append(GradeStep(with_reason(text, reason), grade.score, is_personal=True))


def _adjusted(asked: float, made: float, maximum: float) -> str:
    if made == round(asked, 2):
        return f"The instructor {'took off' if asked < 0 else 'added'} {shown(abs(asked))}"
    limit = "below 0" if asked < 0 else f"above {shown(maximum)}"
    effect = f"changes it by {made:+g}" if made else "changes nothing"
    return f"A score cannot go {limit}, so the instructor's {asked:+g} {effect}"


def review(grade: Grade, record: ClassRecord) -> list[OverrideRead]:
    """An override settles the concerns about the result on which it was set. Return what is new about it."""
    student = grade.person.id
    read = record.overrides_read.get(student)
    if grade.override is None:
        return [OverrideRead(student=student)] if read and read.override else []
    override = grade.override.value
    if read and not override.is_adjustment and read.override == (override.points, True, override.reason):
        raise grade.override.refusal(
            f"the score of {student} was +{shown(override.points)} and has lost its sign, as happens in a spreadsheet. "
            "Put it in a column named `adjust`. For a final score, change the reason too."
        )
    raw = None if grade.is_partial else grade.raw
    is_new = read is None or read.override != override or (read.raw is None and raw is not None)
    set_on = read.raw if read and not is_new else raw
    if read and read.override == override and read.had_no_handin and grade.dossier:
        grade.concerns.append(Concern("Its override was set when it had no hand-in, and now it has one.", _KEEP_OR_NOT))
        return []
    if raw is not None and set_on != raw:
        cause = f"Its override was set when the raw score was {shown(set_on)}, and that is now {shown(raw)}."
        grade.concerns.append(Concern(cause, _KEEP_OR_NOT))
    elif grade.is_set_by_hand and grade.dossier:
        grade.settled, grade.concerns = grade.concerns, []
    else:
        grade.settled = [concern for concern in grade.concerns if concern.asks_for_a_score]
        grade.concerns = [concern for concern in grade.concerns if not concern.asks_for_a_score]
    read = OverrideRead(student=student, override=override, raw=raw, had_no_handin=grade.dossier is None)
    return [read] if is_new else []
