"""Canvas: a flat list of `NAME[_LATE]_USER_ATTACHMENT_FILE`.

Canvas reads the ids as the first two numbers between underscores, and so do we. The student chose all that
follows them, so it decides nothing.
"""

import re
from collections import Counter, defaultdict
from functools import partial
from typing import NamedTuple

from grader.classroom.concerns import Concern
from grader.classroom.downloads.items import Item, Submission, renamed
from grader.classroom.identity import Person
from grader.errors import Refusal

_TAIL = r"_(?:(?P<attachment>[1-9][0-9]*)_(?P<file>.*)|(?P<page>(?:text|link)\.html))"
_ANONYMOUS = re.compile(r"(?P<name>)(?P<late>LATE_)?(?P<user>anon_[A-Za-z0-9]+)" + _TAIL, re.DOTALL)
# Canvas keeps only word characters of a name. The name is as short as it can be, so the first ids count.
_NAMED = re.compile(r"(?P<name>[^ .]*?)_(?P<late>LATE_)?(?P<user>[1-9][0-9]*)" + _TAIL, re.DOTALL)


class Name(NamedTuple):
    """The parts of a file's name."""

    name: str
    is_late: bool
    user: str
    attachment: str  # empty for typed text or a link
    file: str

    @property
    def has_a_third_number(self) -> bool:
        """Then the first may belong to the name: a group called Team_7 gives `team_7_USER_ATTACHMENT_FILE`."""
        return not self.is_late and bool(re.match(r"[1-9][0-9]*_", self.file))


def parse(text: str) -> Name | None:
    match = _ANONYMOUS.fullmatch(text) or _NAMED.fullmatch(text)
    if not match or "_assignsubmission_" in match["name"]:
        return None
    file = match["page"] or match["file"]
    return Name(match["name"], bool(match["late"]), match["user"], match["attachment"] or "", file)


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
    if len(users) == 1 and len(names[0].user) == 1:
        return False  # as in hw_2_STUDENT_NAME.py
    originals = {_original(name.file) for name in names}
    if len(users) == 1 and (len(originals) == 1 or originals <= own_files):
        return True
    raise Refusal(
        f"Every name begins with {names[0].name!r}, so {items[0].name} could be a Canvas upload by user "
        f"{names[0].user}, or one student's file in a plain folder. Say which: --source canvas or --source folder."
    )


def read(items: list[Item]) -> tuple[list[Submission], list[Item]]:
    """The submissions, and the items that are not Canvas's."""
    uploads: dict[tuple[str, str], list[tuple[Name, Item]]] = defaultdict(list)
    strays = []
    for item in items:
        if name := parse(item.name):
            uploads[name.user, name.name].append((name, item))
        else:
            strays.append(item)
    claims = Counter(user for user, _ in uploads)
    found = []
    for (user, owner), files in uploads.items():
        submission = _submission(files)
        if claims[user] > 1 and all(each.has_a_third_number for each, _ in files):
            submission.people = [Person(f"{owner}_{user}", owner)]
            cause = f"{files[0][1].name} seems to have the id {user}, but another name has that id too."
            submission.doubts.append(Concern(cause, "Rename it to NAME_USER_ATTACHMENT_hw, and run the batch again."))
        found.append(submission)
    return found, strays


def _original(file: str) -> str:
    """Without the -1 or -2 that Canvas adds to a name that it has seen before."""
    return re.sub(r"-\d+(?=\.|$)", "", file)


def _submission(uploads: list[tuple[Name, Item]]) -> Submission:
    """Of a file that was handed in twice, the one with the higher attachment id is the newer."""
    newest_first = sorted(uploads, key=lambda upload: -int(upload[0].attachment or 0))
    newest, newest_item = newest_first[0]
    submission = Submission([Person(newest.user, newest.name)], upload=newest_item.name)
    seen = set()
    for name, item in newest_first:
        is_older = _original(name.file) in seen
        path = f"{name.attachment}/{name.file}" if is_older else name.file
        submission.parts.append(partial(renamed, item, path, is_older))
        submission.flagged_late |= name.is_late
        seen.add(_original(name.file))
    return submission
