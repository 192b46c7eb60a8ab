"""Canvas: a flat list of `NAME[_LATE]_USER_ATTACHMENT_FILE`.

Canvas reads the ids as the first two numbers between underscores, and so do we. The student chose all that
follows them, so it decides nothing. But a group's name may itself end in a number, and then there are two readings.
"""

import re
from collections import Counter, defaultdict
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

from grader.classroom.concerns import Concern
from grader.classroom.downloads.items import Item, Submission, renamed
from grader.classroom.identity import Person, same_name
from grader.errors import Refusal

_TAIL = r"_(?:(?P<attachment>[1-9][0-9]*)_(?P<file>.*)|(?P<page>(?:text|link)\.html))"
_ANONYMOUS = re.compile(r"(?P<name>)(?P<late>LATE_)?(?P<user>anon_[A-Za-z0-9]+)" + _TAIL, re.DOTALL)
# Canvas keeps only word characters of a name. The name is as short as it can be, so the first ids count.
_NAMED = re.compile(r"(?P<name>[^ .]*?)_(?P<late>LATE_)?(?P<user>[1-9][0-9]*)" + _TAIL, re.DOTALL)

SHORT = 2  # digits: a user id this short is far likelier to be a team's number
# Feedback is shown under the name of the student's own file. These are the kinds that can hold it, the best first.
FEEDBACK_KINDS = [".zip", ".ipynb", ".py", ".html", ".htm", ".md", ".txt", ".pdf"]


class UploadName(NamedTuple):
    """The parts of a file's name."""

    name: str
    is_late: bool
    user: str
    attachment: str  # empty for typed text or a link
    file: str

    @property
    def person(self) -> Person:
        return Person(self.user, self.name)

    @property
    def as_a_teams(self) -> "UploadName | None":
        """The other reading, if it has one: a group called Team_7 gives `team_7_USER_ATTACHMENT_FILE`."""
        rest = re.fullmatch(_TAIL, f"_{self.file}", re.DOTALL)
        if not rest or self.is_late or not self.attachment or not self.user.isdigit():
            return None
        file = rest["page"] or rest["file"]
        return UploadName(f"{self.name}_{self.user}", False, self.attachment, rest["attachment"] or "", file)


def parse(text: str) -> UploadName | None:
    match = _ANONYMOUS.fullmatch(text) or _NAMED.fullmatch(text)
    if not match or "_assignsubmission_" in match["name"]:
        return None
    file = match["page"] or match["file"]
    return UploadName(match["name"], bool(match["late"]), match["user"], match["attachment"] or "", file)


def reading_for(upload: str, user: str) -> UploadName | None:
    """The reading of this name that makes it this user's."""
    name = parse(upload)
    return next((each for each in (name, name and name.as_a_teams) if each and each.user == user), None)


def whose(one: Person, other: Person, gradebook: dict[str, str]) -> Person | None:
    """Which of a name's two readings the gradebook bears out. It has each user's name, by id."""
    first, teams = sorted([one, other], key=lambda person: len(person.name))
    if same_name(first.name, gradebook.get(first.id, "")):
        return first
    if teams.id in gradebook:
        return None if first.id in gradebook else teams
    return first if first.id in gradebook and len(first.id) > SHORT else None


def _are_numbered_teams(names: list[UploadName]) -> bool:
    """Whether these are of one name with several short numbers, each followed by a user and an attachment."""
    readings = [name.as_a_teams for name in names]
    teams = [each for each in readings if each]
    numbers = {name.user for name in names}
    is_one_each = len(numbers) == len({team.user for team in teams}) > 1
    are_files_apart = len({(team.attachment or team.user) for team in teams}) == len(names)
    return is_one_each and are_files_apart and all(len(number) <= SHORT for number in numbers)


def fits(items: list[Item], own_files: set[str]) -> bool:
    """Whether Canvas wrote these names. Raises Refusal if they could as well be a plain folder's."""
    names = [name for item in items if not item.is_folder and (name := parse(item.name))]
    if 2 * len(names) <= len(items):
        return False
    if any(name.is_late or not name.name for name in names) or len(names) == 1:
        return True
    people, users = {name.name for name in names}, {name.user for name in names}
    if len(people) > 1:
        return 2 * len(users) > len(people)  # otherwise the number is something shared, such as a year
    if _are_numbered_teams(names):
        return True
    if len(users) == 1 and len(names[0].user) == 1:
        return False  # as in hw_2_STUDENT_NAME.py
    originals = {_original(name.file) for name in names}
    if len(users) == 1 and (len(originals) == 1 or originals <= own_files):
        return True
    raise Refusal(
        f"Every name begins with {names[0].name!r}, so {items[0].name} could be a Canvas upload by user "
        f"{names[0].user}, or one student's file in a plain folder. Say which: --source canvas or --source folder."
    )


def read(items: list[Item], gradebook: dict[str, str]) -> tuple[list[Submission], list[Item]]:
    """The submissions, and the items that are not Canvas's."""
    uploads: dict[Person, list[tuple[UploadName, Item]]] = defaultdict(list)
    namesakes = defaultdict(list)
    strays = []
    for item in items:
        if name := parse(item.name):
            uploads[name.person].append((name, item))
            namesakes[name.name].append(name)
        else:
            strays.append(item)
    numbered = {name for name, names in namesakes.items() if _are_numbered_teams(names)}
    found = [_either_way(files, gradebook, person.name in numbered) for person, files in uploads.items()]
    claims = Counter(submission.people[0].id for submission in found)
    for submission in found:
        owner = submission.people[0]
        if claims[owner.id] > 1 and submission.rival:
            submission.people, submission.rival = [Person(f"{owner.name}_{owner.id}", owner.name)], None
            cause = f"{submission.upload} seems to have the id {owner.id}, but another name has that id too."
            submission.doubts.append(Concern(cause, "Rename it to NAME_USER_ATTACHMENT_hw, and run the batch again."))
            submission.is_stray = True
    return found, strays


def _either_way(files: list[tuple[UploadName, Item]], gradebook: dict[str, str], is_numbered: bool) -> Submission:
    teams = [(team, item) for name, item in files if (team := name.as_a_teams)]
    if len(teams) < len(files) or len({team.user for team, _ in teams}) > 1:
        return _submission(files)
    if len(files) > 1:  # no two files have one attachment id, so the number that they share is the user's
        return _submission(teams)
    first, other = files[0][0].person, teams[0][0].person
    is_the_teams = (whose(first, other, gradebook) or (other if is_numbered else first)) == other
    submission = _submission(teams if is_the_teams else files)
    submission.rival = first if is_the_teams else other
    return submission


def _original(file: str) -> str:
    """Without the -1 or -2 that Canvas adds to a name that it has seen before."""
    return re.sub(r"-\d+(?=\.|$)", "", file)


def _rank_for_feedback(name: UploadName) -> int:
    suffix = PurePosixPath(name.file).suffix.lower()
    return FEEDBACK_KINDS.index(suffix) if name.attachment and suffix in FEEDBACK_KINDS else len(FEEDBACK_KINDS)


def _submission(uploads: list[tuple[UploadName, Item]]) -> Submission:
    """Of a file that was handed in twice, the one with the higher attachment id is the newer."""
    newest_first = sorted(uploads, key=lambda upload: -int(upload[0].attachment or 0))
    for_feedback = min(newest_first, key=lambda upload: _rank_for_feedback(upload[0]))[1]
    submission = Submission([newest_first[0][0].person], upload=for_feedback.name)
    seen = set()
    for name, item in newest_first:
        is_older = _original(name.file) in seen
        path = f"{name.attachment}/{name.file}" if is_older else name.file
        submission.parts.append(partial(renamed, item, path, is_older))
        submission.flagged_late |= name.is_late
        seen.add(_original(name.file))
    return submission
