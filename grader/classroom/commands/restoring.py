"""`grade regrade --restore`: makes another of a student's hand-ins the one that counts."""

from msgspec.structs import replace

from grader.classroom.facts.history import StoredHistory
from grader.classroom.facts.kinds import Fact, Received
from grader.classroom.facts.record import ClassRecord
from grader.classroom.grading.calculation import ClassGrades
from grader.errors import Refusal


def whose(graded: ClassGrades, students: tuple[str, ...]) -> dict[str, str]:
    """The id in the download of everyone who shares these students' hand-ins, each with the id that was typed."""
    dossiers = {grade.person.id: grade.dossier for grade in graded.grades}
    found: dict[str, str] = {}
    for typed in students:
        try:
            people = graded.roster.find(typed)
        except ValueError as error:
            raise Refusal(f"--restore: {error}") from None
        dossier = dossiers.get(people[0].id) if people else None
        if dossier is None:
            raise Refusal(f"The folder has no hand-in of {typed!r}. Write the student's id as grades.csv does.")
        found |= {each.person.id: typed for each in graded.record.dossiers.values() if each.handin is dossier.handin}
    return found


def from_history(record: ClassRecord, restored: dict[str, str], kept: StoredHistory) -> list[Fact]:
    """The hand-in that came before each one's present one. A second run goes back no further."""
    facts: dict[int, Received] = {}  # one for those who handed in together
    for owner, student in restored.items():
        dossier = record.dossiers[owner]
        if dossier.is_restored:
            continue
        handin = next((each for each in reversed(dossier.earlier) if not each.is_missing), None)
        if handin is None:
            raise Refusal(f"The folder has no earlier hand-in of {student}.")
        if not kept.has_files(handin.files):
            raise Refusal(f"The earlier files of {student} were not kept. Name their download with --submissions.")
        facts.setdefault(id(handin), replace(handin, people=[], formerly={})).people.append(dossier.person)
    return list(facts.values())
