"""`team_7_101_5001_hw.py` is user 101's if the group is called Team_7, and otherwise user 7's. A gradebook tells."""

from msgspec.structs import replace

from grader.classroom.concerns import Concern
from grader.classroom.downloads import canvas
from grader.classroom.facts.kinds import Fact
from grader.classroom.facts.record import ClassRecord
from grader.classroom.grading.grade import Grade, GradeStep


def corrections(record: ClassRecord) -> list[Fact]:
    """The hand-ins that the gradebook shows to be another user's, under their right ids."""
    found: list[Fact] = []
    taken = set(record.dossiers)
    for dossier in record.dossiers.values():
        person, rival = dossier.person, dossier.handin.rival
        if rival and rival.id not in taken and canvas.whose(person, rival, record.canvas_names) == rival:
            found.append(replace(dossier.handin, people=[rival], rival=person, formerly={rival.id: person.id}))
            taken.add(rival.id)
    return found


def question(grade: Grade, record: ClassRecord, seen: set[str]) -> None:
    """Put the grade in doubt if its hand-in may be another user's, unless a person has said that the id is right."""
    if grade.dossier is None or grade.dossier.handin.rival is None or grade.person.id != grade.owner:
        return
    person, rival, names = grade.dossier.person, grade.dossier.handin.rival, record.canvas_names
    is_unlikely = not names and min(len(person.id), len(rival.id)) > canvas.SHORT
    if is_unlikely or canvas.whose(person, rival, names) == person:
        return
    cause = f"{grade.dossier.handin.upload} could be the upload of user {person.id} or of user {rival.id}."
    step = (
        f"If it is {person.id}'s, mark this as seen. If not, rename it to NAME_USER_ATTACHMENT_hw and batch it again."
        if names
        else "Give the Canvas gradebook to `grade export`, or to the batch with --gradebook."
    )
    grade.concerns.append(Concern(cause, step))
    if grade.state == "final" and grade.key_of(grade.concerns[-1]) not in seen:
        grade.state = "in doubt"
        grade.steps.append(GradeStep("It is not certain whose hand-in this is, so the score is not final."))
