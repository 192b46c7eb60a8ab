"""A master's notebook as it would be if it were saved now, as far as a kernel can tell.

A master's tests stand between its cells, so a check needs the whole notebook in its order, and not only the objects
that the kernel holds. Each cell that has run since the last save takes the place of its saved version.
"""

import difflib
import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import msgspec

from grader.handin.files import Gathered
from grader.student.kernel.history import Code
from grader.student.kernel.saved import SavedFiles
from grader.student.merging import ALIKE
from grader.worker.loader import names

_ONLY_A_CHECK = re.compile(r"(\s*(#.*|(grader\.notebook\.)?(check|learn|preview)\(.*\)))*\s*")


@dataclass
class _Slot:
    """One cell of the notebook."""

    stored: dict[str, Any]  # as Jupyter stores it
    code: Code | None  # None if it is not a code cell

    @property
    def bound(self) -> set[str]:
        return _bound_by(self.code) if self.code else set()


def with_cells_run(saved: SavedFiles, ran: list[Code], answers: Collection[str]) -> Gathered | None:
    """None if they change nothing. `answers` are the names that the holes bind."""
    ran = [code for code in ran if not _ONLY_A_CHECK.fullmatch(code.source)]
    if not ran or not saved.notebooks:
        return None
    path = max(saved.notebooks, key=lambda path: _resemblance(saved.notebooks[path], ran))
    upload = next(each for each in saved.gathered.uploads if each.path == path and not each.superseded)
    try:
        notebook = json.loads(upload.data)
        slots = [_Slot(stored, _code_of(stored)) for stored in notebook["cells"]]
    except (ValueError, KeyError, TypeError):
        return None
    before = [slot.code and slot.code.source for slot in slots]

    has_ids = not {slot.stored.get("id") for slot in slots}.isdisjoint(code.cell_id for code in ran if code.cell_id)
    new: list[_Slot] = []
    for code in ran:
        slot = _by_id([*slots, *new], code) if has_ids else _by_text([*slots, *new], code, answers)
        if slot:
            slot.code = code
        else:
            new.append(_Slot({"cell_type": "code", "id": code.cell_id}, code))
    for slot in reversed(new):
        slots.insert(_place_for(slot, slots, answers), slot)

    if before == [slot.code and slot.code.source for slot in slots]:
        return None
    notebook["cells"] = [slot.stored | ({"source": slot.code.source} if slot.code else {}) for slot in slots]
    edited = msgspec.structs.replace(upload, data=json.dumps(notebook).encode())
    return Gathered([edited if each is upload else each for each in saved.gathered.uploads], saved.gathered.problems)


def _resemblance(cells: list[str], ran: list[Code]) -> float:
    """Of several notebooks, the open one is that which has most of what has run."""
    lines = {line for cell in cells for line in cell.split("\n")}
    return sum(line in lines for code in ran for line in code.source.split("\n"))


def _code_of(stored: dict[str, Any]) -> Code | None:
    return Code("".join(stored["source"])) if stored["cell_type"] == "code" else None


def _bound_by(code: Code) -> set[str]:
    return {name for node in code.statements for name in names.bound_by(node)}


def _by_id(slots: list[_Slot], code: Code) -> _Slot | None:
    return next((slot for slot in slots if slot.code and slot.stored.get("id") == code.cell_id), None)


def _by_text(slots: list[_Slot], code: Code, answers: Collection[str]) -> _Slot | None:
    """For a front end that does not say which cell it runs. No cell gives way if an answer would go with it."""
    bound = _bound_by(code)
    words = code.source.split()

    def likeness(slot: _Slot) -> float:
        assert slot.code
        own_answers = slot.bound.intersection(answers)
        if code.statements and not own_answers <= bound:
            return 0
        return difflib.SequenceMatcher(None, slot.code.source.split(), words).ratio() + bool(own_answers & bound)

    best = max((slot for slot in slots if slot.code), key=likeness, default=None)
    return best if best and likeness(best) >= ALIKE else None


def _place_for(new: _Slot, slots: list[_Slot], answers: Collection[str]) -> int:
    """An answer goes after its stub, a helper before its first use, and anything else at the end."""
    replaced = [index for index, slot in enumerate(slots) if slot.bound.intersection(new.bound, answers)]
    if replaced:
        return replaced[-1] + 1
    helpers = new.bound.difference(*(slot.bound for slot in slots))
    users = (index for index, slot in enumerate(slots) if slot.code and helpers & _words_in(slot.code))
    return next(users, len(slots))


def _words_in(code: Code) -> set[str]:
    return set(re.findall(r"\w+", code.source))
