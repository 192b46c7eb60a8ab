"""What one key or click on the marking page does to a marker's row. Each changes one thing, and leaves the rest."""

import hashlib
from dataclasses import replace
from typing import Annotated, Literal

from msgspec import Meta, Struct

from grader.classroom.grading.marked_answers import MarkedAnswer
from grader.classroom.staff.mark_intents import Intent
from grader.classroom.staff.marks import MAX_COMMENT, Mark, is_same_comment
from grader.classroom.staff.rubrics import Rubric, Start
from grader.classroom.tables import shown
from grader.errors import Refusal
from grader.formats.points import as_meant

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
    view = (marks, rubric.maximum, rubric.start, rubric.items, sorted(answer.reading.elsewhere))
    return hashlib.sha256(repr(view).encode()).hexdigest()[:16]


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
            "The marks, the rubric or the hand-in were changed elsewhere, so that was not saved. "
            "This is how they stand now."
        )
    if change.action == "passage":
        if all(each.content.version != change.key for each in answer.reading.result.loose) or not answer.task.written:
            raise Refusal("That writing cannot be a part of this answer.")
        return replace(own, includes=sorted({*own.includes} ^ {change.key}), answer=own.answer or version)
    is_stale = own in answer.stale
    overrules = set() if is_stale or change.action == "clear" else set(own.overrules)
    if change.action == "overrule":
        overrules |= {mark.signature for mark in answer.current if mark.intent and mark.points != own.points}
    elif change.action != "clear":  # new points take the place of those that no longer fit
        overrules |= {mark.signature for mark in answer.too_high if mark.path != own.path}
    before = None if is_stale else own.intent
    if change.action == "keep":
        kept = to_keep(own, answer)
        comments = dict.fromkeys(mark.comment for mark in [own, *kept] if mark.comment)
        before, own = kept[0].intent, replace(own, comment="\n".join(comments))
        overrules |= {signature for mark in kept for signature in mark.overrules}
    intent = _intent(before, change, answer)
    return replace(own, intent=intent, answer=version, handin=answer.reading.handin, overrules=sorted(overrules))


def to_keep(own: Mark | None, answer: MarkedAnswer) -> list[Mark]:
    """The marker's own mark or, if they have none, the outdated ones of the others, which must agree."""
    marks = [own] if own and own.intent else answer.outdated
    if not marks:
        raise Refusal("This answer has no outdated mark to keep.")
    if len({mark.points for mark in marks}) > 1:
        raise Refusal("The outdated marks disagree, so none was kept. Give your own.")
    if (marks[0].points or 0) > (maximum := answer.rubric.maximum):
        raise Refusal(
            f"This is now out of {shown(maximum)}, so {shown(marks[0].points)} cannot be kept. Give new points."
        )
    return marks


def _intent(before: Intent | None, change: MarkChange, answer: MarkedAnswer) -> Intent | None:
    rubric, points = answer.rubric, round(change.points, 2)
    before = before and replace(before, out_of=rubric.maximum)  # a typed number is now meant on today's scale

    def starting(start: Start) -> Intent:
        return Intent(start, (answer.task.score or 0) if start == "checks" else 0, rubric.maximum)

    def typed(number: float) -> Intent:
        number = as_meant(number, rubric.maximum)
        if not 0 <= number <= rubric.maximum:
            most = shown(rubric.maximum)
            raise Refusal(f"{answer.task.id} is marked from 0 to {most}, so {shown(number)} was not saved.")
        return Intent(None, number, rubric.maximum)

    match change.action:
        case "full" | "zero":
            return starting(change.action)
        case "item":
            return _with_item_toggled(before or starting(rubric.start), change.key, rubric, was_a_mark=bool(before))
        case "points" if before and before.items:
            plain = replace(before, adjust=0)
            rest = typed(points).points - plain.base - sum(plain.items.values())
            return plain if points == plain.points else replace(plain, adjust=round(rest, 2))
        case "points":
            return typed(points)
        case "adjust":
            intent = before or starting("checks" if rubric.start == "checks" else "full" if points < 0 else "zero")
            total = typed(round(intent.points + points, 2))
            rest = round(total.points - intent.base - sum(intent.items.values()), 2)
            return replace(intent, adjust=rest) if intent.start or intent.items else total
        case "keep" | "overrule" if before:
            number = starting(before.start).number if before.start else before.number
            return replace(before, number=number)
    return None


def _with_item_toggled(intent: Intent, key: str, rubric: Rubric, was_a_mark: bool) -> Intent | None:
    """An item is added to the mark as it stands, and taking it back leaves what was there, which may be no mark."""
    items = {each: worth for each, worth in intent.items.items() if each != key}
    if key not in intent.items:
        if key not in rubric.items:
            raise Refusal("That item is no longer in the rubric.")
        items[key] = rubric.items[key].points
    is_chosen = intent.is_chosen or (was_a_mark and not intent.items)
    if not (items or intent.adjust or is_chosen):
        return None
    return replace(intent, items=items, is_chosen=is_chosen and bool(items))
