"""What a download adds to a class. It may hold everyone, a few, or files that have since been replaced."""

from typing import NamedTuple

from msgspec.structs import replace

from grader.classroom.downloads import PLATFORMS, Download, canvas
from grader.classroom.downloads.items import Submission
from grader.classroom.facts import history
from grader.classroom.facts.history import StoredHistory
from grader.classroom.facts.kinds import UNKNOWN_WORK, Fact, PassedOver, Received, Withdrawn
from grader.classroom.facts.record import ClassRecord, Dossier
from grader.classroom.grading import results
from grader.classroom.identity import Person, Roster
from grader.errors import Refusal
from grader.handin.files import Gathered


def has_full_result(dossier: Dossier, record: ClassRecord) -> bool:
    return any(not each.is_partial for each in results.usable(dossier, record.terms.scale).values())


class HowToTake(NamedTuple):
    rules_only: bool
    is_whole: bool  # the class becomes just what the download holds
    restored: dict[str, str]  # if any, only these students' files are taken, even if they were replaced
    worksheet: int | None  # the one that came with the download


class NewHandIns:
    """Making one reads every hand-in of the download."""

    def __init__(self, download: Download, record: ClassRecord, kept: StoredHistory, how: HowToTake) -> None:
        self.facts: list[Fact] = []
        self.submissions: dict[str, Submission] = {}  # by the name that their files have in history/
        self._download, self._record, self._kept = download, record, kept
        self._how = how
        self._place = str(download.path.resolve())
        _match_ids(download, record)

        present = {person.id for submission in download.submissions for person in submission.people}
        self._absent = {student: dossier for student, dossier in record.dossiers.items() if student not in present}
        self._by_sign = {sign: student for student, each in self._absent.items() for sign in _signs_of_absent(each)}
        if lacking := sorted(how.restored.keys() - present):
            raise Refusal(f"{download.path} holds no files of {how.restored[lacking[0]]}.")
        for submission in download.submissions:
            if not how.restored or any(person.id in how.restored for person in submission.people):
                self._take(submission)
        absent = [] if how.restored else list(self._absent.values())
        if leaving := [dossier.person.id for dossier in absent if self._leaves(dossier)]:
            self.facts.append(Withdrawn(students=leaving))
        self.absent = [dossier.person for dossier in absent if not self._leaves(dossier)]

    def _leaves(self, absent: Dossier) -> bool:
        """A file that was nobody's has been renamed or removed. A student stays."""
        return self._how.is_whole or (absent.handin.is_stray and absent.handin.download == self._place)

    def _take(self, submission: Submission) -> None:
        gathered = self._download.gather(submission)
        handin = _received(submission, gathered, self._place)
        self.submissions[handin.files] = submission
        taken: dict[Person, Dossier | None] = {}
        for person in submission.people:
            dossier = self._record.dossiers.get(person.id) or self._under_a_former_id(person, submission)
            if dossier and self._download.source == "folder":
                handin.upload = dossier.handin.upload  # so that feedback still reaches Canvas
            if dossier and (passed_over := self._passed_over(handin, dossier, gathered)):
                if dossier.passed_over != passed_over:
                    self.facts.append(passed_over)
            else:
                taken[person] = dossier
        handin.people = list(taken)
        handin.formerly = {new.id: old.person.id for new, old in taken.items() if old and old.person.id != new.id}
        if not all(_is_known(handin, dossier) for dossier in taken.values()):
            self.facts.append(handin)
        for person, dossier in taken.items():
            if dossier and dossier.handin.work == UNKNOWN_WORK and self._is_same_work(handin, dossier, gathered):
                self.facts.append(replace(dossier.results[-1], students=[person.id], work=handin.work))

    def _under_a_former_id(self, person: Person, submission: Submission) -> Dossier | None:
        former = next((self._by_sign[sign] for sign in _signs(person, submission) if sign in self._by_sign), "")
        return self._absent.pop(former, None)

    def _is_same_work(self, handin: Received, dossier: Dossier, gathered: Gathered) -> bool:
        """Release 0.1 kept no digest of a hand-in, but its result names the files that were graded."""
        if dossier.handin.work != UNKNOWN_WORK:
            return dossier.handin.work == handin.work
        result = self._kept.result(dossier.results[-1].result) if dossier.results else None
        digests = {digest for _, digest in history.file_digests(gathered)}
        return result is not None and all(file.sha256 in digests for file in result.files)

    def _passed_over(self, handin: Received, dossier: Dossier, gathered: Gathered) -> PassedOver | None:
        """None if these files are to be taken."""
        student, how = dossier.person.id, self._how
        fact = PassedOver(student=student, why="missing", download=self._place, work=handin.work)
        if handin.is_missing and not dossier.handin.is_missing:
            return fact
        if self._is_same_work(handin, dossier, gathered) or student in how.restored:
            return None
        fact.worksheet = how.worksheet
        is_replaced = any(each.is_same_upload(handin) for each in dossier.earlier)
        is_new_to_canvas = all(each.upload != handin.upload for each in dossier.earlier)
        if is_replaced and not is_new_to_canvas and not how.is_whole:
            if dossier.is_restored:
                return replace(fact, why="restored")
            if handin.download != dossier.handin.download:
                return replace(fact, why="replaced")
        if how.rules_only and has_full_result(dossier, self._record):
            return replace(fact, why="rules only")
        return None


def _received(submission: Submission, gathered: Gathered, place: str) -> Received:
    return Received(
        people=list(submission.people),
        work=history.work_digest(gathered),
        files=history.files_name(submission.people[0].id, gathered) if submission.parts else "",
        download=place,
        submitted=submission.submitted,
        flagged_late=submission.flagged_late,
        doubts=submission.doubts,
        upload=submission.upload,
        rival=submission.rival,
        is_stray=submission.is_stray,
        is_missing=not submission.parts,
    )


def _is_known(handin: Received, dossier: Dossier | None) -> bool:
    return dossier is not None and not dossier.passed_over and replace(dossier.handin, formerly={}) == handin


def _match_ids(download: Download, record: ClassRecord) -> None:
    """The ids of two platforms may be the same numbers for different people. A plain folder borrows the class's."""
    if not record.dossiers or download.source == record.source:
        return
    advice = "Choose another --out."
    if download.source == "folder" and record.source != "moodle":
        roster = Roster(dossier.person for dossier in record.dossiers.values())
        for submission in download.submissions:
            typed = submission.people[0].id
            try:
                submission.people = roster.find(typed) or [roster.admit(typed)]
            except ValueError as error:
                raise Refusal(f"{download.path} holds {typed}, and is named as a plain folder is. {error}") from None
        if len({submission.people[0].id for submission in download.submissions}) < len(download.submissions):
            raise Refusal(f"{download.path} holds two hand-ins of one student. Remove one.")
        return
    if download.source == "folder":
        advice = "Name each student's folder as Moodle does: NAME_NUMBER_assignsubmission_file."
    elif record.source == "folder":
        names = {each for sub in download.submissions for each in (sub.also_known_as, *(one.id for one in sub.people))}
        if download.source == "classroom50" or record.dossiers.keys() <= names:
            return
    ours, theirs = (PLATFORMS.get(each, "a plain folder") for each in (record.source, download.source))
    raise Refusal(f"This class has its ids from {ours}, and {download.path} has them from {theirs}. {advice}")


def _signs(person: Person, submission: Submission) -> list[str]:
    """By which a student is known under a new id, as when a named download follows an anonymous one."""
    upload = canvas.reading_for(submission.upload, person.id)
    return [
        f"id {submission.also_known_as}",
        f"email {person.email.casefold()}" if person.email else "",
        f"attachment {upload.attachment}" if upload and upload.attachment else "",
    ]


def _signs_of_absent(dossier: Dossier) -> list[str]:
    person, handin = dossier.person, dossier.handin
    signs = [f"id {person.id}", *([f"email {person.email.casefold()}"] if person.email else [])]
    if (upload := canvas.parse(handin.upload)) and (handin.rival or upload.user.startswith("anon_")):
        signs += [f"attachment {each.attachment}" for each in (upload, upload.as_a_teams) if each]
    return signs
