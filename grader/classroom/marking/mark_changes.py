"""What one key or click on the marking page does to a marker's row. Each changes one thing, and leaves the rest."""

import hashlib
from dataclasses import replace
from typing import Annotated, Literal

from msgspec import Meta, Struct

from grader.classroom.grading.marked_answers import MarkedAnswer
from grader.classroom.staff.mark_intents import Intent
from grader.classroom.staff.marks import MAX_COMMENT, Mark, is_same_comment
from grader.classroom.staff.rubrics import Start
from grader.classroom.tables import shown
from grader.errors import Refusal

Action = Literal["item", "full", "zero", "clear", "points", "adjust", "keep", "overrule", "passage", "comment"]


class OutOfDate(Refusal):
    """The page no longer shows what the folder holds."""


class MarkChange(Struct, forbid_unknown_fields=True):
    action: Action
    version: str  # of the answer that the marker is looking at
    view: str = ""  # see `view_of`. A comment needs none, since it gives no points
    key: str = ""  # of the item or the passage that is given, or taken back
    points: float = 0
    comment: Annotated[str, Meta(max_length=MAX_COMMENT)] = ""
    was: str = ""  # the comment that it replaces


def view_of(answer: MarkedAnswer) -> str:
    """Changes with anything that the page shows beside the answer, except the comments."""
    marks = [(mark.signature, mark.intent, mark.answer) for mark in answer.current + answer.stale if mark.intent]
    rubric = answer.rubric
    return hashlib.sha256(repr((marks, rubric.maximum, rubric.start, rubric.items)).encode()).hexdigest()[:16]


def changed(own: Mark, change: MarkChange, answer: MarkedAnswer) -> Mark:
    """The marker's row after the change. Only a change to its points says that they are for the present answer."""
    version = answer.reading.version
    if change.version != version:
        raise OutOfDate("This answer has changed since it was shown, so that was not saved. This is the new one.")
    if change.action == "comment":
        if not is_same_comment(change.was, own.comment):
            raise OutOfDate("Your comment was changed elsewhere, so this was not saved yet. The box now has both.")
        return replace(own, comment=change.comment.strip(), answer=own.answer if own.intent else version)
    if change.view != view_of(answer):
        raise OutOfDate(
            "The marks or the rubric were changed elsewhere, so that was not saved. This is how they stand now."
        )
    if change.action == "passage":
        if all(each.content.version != change.key for each in answer.reading.result.loose) or not answer.task.written:
            raise Refusal("That writing cannot be a part of this answer.")
        return replace(own, includes=sorted({*own.includes} ^ {change.key}), answer=own.answer or version)
    is_stale = own in answer.stale
    overrules = set() if is_stale or change.action == "clear" else set(own.overrules)
    if change.action == "overrule":
        overrules |= {mark.signature for mark in answer.current if mark.intent and mark.points != own.points}
    before = own.intent if change.action == "keep" or not is_stale else None
    return replace(own, intent=_intent(before, change, answer), answer=version, overrules=sorted(overrules))


def _intent(before: Intent | None, change: MarkChange, answer: MarkedAnswer) -> Intent | None:
    rubric, points = answer.rubric, round(change.points, 2)

    def starting(start: Start) -> Intent:
        return Intent(start, (answer.task.score or 0) if start == "checks" else 0, rubric.maximum)

    def typed(number: float) -> Intent:
        if not 0 <= number <= rubric.maximum:
            raise Refusal(f"{answer.task.id} is marked from 0 to {rubric.maximum}, so {shown(number)} was not saved.")
        return Intent(None, number, rubric.maximum)

    match change.action:
        case "full" | "zero":
            return starting(change.action)
        case "item":
            intent = before if before and (before.items or before.adjust) else starting(rubric.start)
            items = {key: worth for key, worth in intent.items.items() if key != change.key}
            if change.key not in intent.items:
                if change.key not in rubric.items:
                    raise Refusal("That item is no longer in the rubric.")
                items[change.key] = rubric.items[change.key].points
            return replace(intent, items=items) if items or intent.adjust else None
        case "points" if before and before.items:
            rest = typed(points).points - before.base - sum(before.items.values())
            return replace(before, adjust=0 if points == replace(before, adjust=0).points else round(rest, 2))
        case "points":
            return typed(points)
        case "adjust":
            intent = before or starting("checks" if rubric.start == "checks" else "full" if points < 0 else "zero")
            total = typed(round(intent.points + points, 2))
            rest = round(total.points - intent.base - sum(intent.items.values()), 2)
            return replace(intent, adjust=rest) if intent.start else total
        case "keep" | "overrule" if before:
            if before.start is None:
                return typed(before.number)
            return replace(starting(before.start), items=before.items, adjust=before.adjust)
    return None
