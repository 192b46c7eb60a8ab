"""Gradescope: a folder or file for each submission, and a listing that says whose it is and when it came."""

from collections import defaultdict
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import yaml
from msgspec.structs import replace

from grader.classroom import tables
from grader.classroom.concerns import Concern
from grader.classroom.downloads.items import Item, Submission, renamed
from grader.classroom.identity import Person, as_id
from grader.errors import Refusal
from grader.handin import files

METADATA = "submission_metadata.yml"


def fits(items: list[Item]) -> bool:
    return any(item.name == METADATA for item in items)


def read(items: list[Item]) -> tuple[list[Submission], list[Item]]:
    """The submissions, and the items that the listing does not name."""
    unclaimed = {item.name: item for item in items}
    if METADATA not in unclaimed:
        raise Refusal(f"The download has no {METADATA}, so it is not a Gradescope export.")
    try:
        entry = next(unclaimed.pop(METADATA).entries())
        assert entry.open
        with entry.open() as file:
            # The base loader leaves everything as text: an id keeps its zeros, and Ruby's tags are ignored.
            metadata = yaml.load(file, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        found = [_submission(name, record, unclaimed.pop(name, None)) for name, record in metadata.items()]
    except (yaml.YAMLError, AttributeError, TypeError, AssertionError, StopIteration, *files.ARCHIVE_ERRORS) as error:
        raise Refusal(f"{METADATA} cannot be read ({error}). Export the submissions again.") from None
    return _apart(_latest(found)), list(unclaimed.values())


def _submission(name: str, record: dict[str, Any], item: Item | None) -> Submission:
    people = []
    for submitter in record.get(":submitters") or [{}]:
        sid, email, full_name = (_text(submitter, key) for key in (":sid", ":email", ":name"))
        people.append(Person(as_id(sid or email or name), full_name, email))
    created = _text(record, ":created_at")
    submission = Submission(people, submitted=tables.moment(created, None) if created else None)
    if item:
        original = PurePosixPath(_text(record, ":original_filename")).name
        submission.parts.append(partial(renamed, item, original or name))
    else:
        cause = f"The export lists {name}, but does not hold it."
        submission.doubts.append(Concern(cause, "Export the submissions again."))
    return submission


def _text(record: dict[str, Any], key: str) -> str:
    text = str(record.get(key, "")).strip()
    return "" if text in ("~", "null") else text


def _latest(submissions: list[Submission]) -> list[Submission]:
    """Someone who is in several submissions is graded on the latest."""
    taken: set[str] = set()
    for submission in sorted(submissions, key=lambda each: -each.submitted.timestamp() if each.submitted else 0):
        submission.people = [person for person in submission.people if _account(person) not in taken]
        taken.update(map(_account, submission.people))
    return [submission for submission in submissions if submission.people]


def _account(person: Person) -> str:
    return person.email.casefold() or f"{person.id} {person.name}"


def _apart(submissions: list[Submission]) -> list[Submission]:
    """Students type their own ids, so two may share one. Each of them then goes by email."""
    accounts = defaultdict(set)
    for submission in submissions:
        for person in submission.people:
            accounts[person.id].add(_account(person))
            accounts[person.email].add(_account(person))
    for submission in submissions:
        for index, person in enumerate(submission.people):
            if len(accounts[person.id]) > 1 and person.email not in ("", person.id):
                cause = f"Several people have the student id {person.id}, so this one goes by email."
                submission.doubts.append(Concern(cause, "Correct the roster in Gradescope."))
                submission.people[index] = replace(person, id=as_id(person.email))
    return submissions
