"""Carries the changes between two releases of a handout into a student's own copy.

Each function takes the `old` release, the `new` release and the student's own version. Where the student and the new
release changed the same lines, the student's stay, and the new ones are reported.
"""

import ast
import difflib
import re
from typing import Any, NamedTuple

from grader.formats import written
from grader.formats.release import ReleasedCell

ALIKE = 0.6  # the share of their text from which two cells count as versions of one

NotebookCell = dict[str, Any]  # as Jupyter stores it


class Merged(NamedTuple):
    text: str
    left_out: list[str]  # the new release's lines that were not taken


class _Edit(NamedTuple):
    """Lines `start` to `end` of the old release become `lines`."""

    start: int
    end: int
    lines: tuple[str, ...]

    def overlaps(self, other: "_Edit") -> bool:
        return self.start < other.end and other.start < self.end


def _edits(old: list[str], changed: list[str]) -> list[_Edit]:
    """White space that an editor adds or strips at the ends of lines is no edit."""
    before, after = ([line.rstrip() for line in lines] for lines in (old, changed))
    steps = difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [_Edit(start, end, tuple(changed[a:b])) for kind, start, end, a, b in steps if kind != "equal"]


def merge_text(old: str, new: str, own: str) -> Merged:
    lines = old.split("\n")
    own_edits = _edits(lines, own.split("\n"))
    new_edits = [edit for edit in _edits(lines, new.split("\n")) if edit not in own_edits]
    taken = [edit for edit in new_edits if not any(map(edit.overlaps, own_edits))]
    # From the end, so that no edit moves another's lines. Of two insertions at one place, the release's is first.
    for edit in sorted(own_edits + taken, key=lambda edit: (edit.start, edit.end), reverse=True):
        lines[edit.start : edit.end] = edit.lines
    text = "\n".join(lines)
    if _is_python(own) and _is_python(new) and not _is_python(text):
        text, taken = own, []
    left_out = ["\n".join(edit.lines) or "(some lines were removed)" for edit in new_edits if edit not in taken]
    return Merged(text, left_out)


def _is_python(text: str) -> bool:
    try:
        ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return False
    return True


def cell_of(cell: NotebookCell) -> ReleasedCell:
    return ReleasedCell(cell["cell_type"], "".join(cell.get("source") or ""))


def versions(cell: ReleasedCell, cells: list[ReleasedCell]) -> list[int]:
    """Where `cells` has it, changed or not. A definition, a variable or a question is known by its name."""
    same_kind = {index: other.text for index, other in enumerate(cells) if other.kind == cell.kind}
    if cell.kind == "code" and (defined := re.search(r"(?m)^(?:def|class) (\w+)", cell.text)):
        return [index for index, text in same_kind.items() if re.search(rf"(?m)^(def|class) {defined[1]}\b", text)]
    if cell.kind == "code" and (asked := re.search(r"(?m)^(\w+) = \.\.\.", cell.text)):
        return [index for index, text in same_kind.items() if re.search(rf"(?m)^{asked[1]}\s*=", text)][:1]
    if question := written.question_in(cell.text):
        return [index for index, text in same_kind.items() if written.question_in(text) == question][:1]
    first_line = cell.text.partition("\n")[0]
    for is_it in (cell.text.__eq__, lambda text: text.partition("\n")[0] == first_line):
        if found := [index for index, text in same_kind.items() if is_it(text)]:
            return found[:1]
    if "\n" not in cell.text:  # check("a") and check("b") are alike, and are not one cell
        return []
    likeness = {
        index: difflib.SequenceMatcher(None, cell.text.split(), text.split()).ratio()
        for index, text in same_kind.items()
    }
    return [index for index in sorted(likeness, key=likeness.__getitem__)[-1:] if likeness[index] >= ALIKE]


def merge_cells(old: list[ReleasedCell], new: list[ReleasedCell], own: list[NotebookCell]) -> list[str]:
    """Change `own` in place, and return what was left out. The student's other cells and all outputs stay."""
    left_out = []
    added: list[NotebookCell] = []  # they go just before the next known cell, so that none cuts an answer in two
    unpaired = list(old)
    for cell in new:
        earlier = [unpaired.pop(index) for index in versions(cell, unpaired)[:1]]
        found = versions(earlier[0] if earlier else cell, list(map(cell_of, own)))
        for index in found if earlier else []:
            merged = merge_text(earlier[0].text, cell.text, cell_of(own[index]).text)
            own[index]["source"] = merged.text.splitlines(keepends=True)
            left_out += merged.left_out
        if found:
            own[found[0] : found[0]], added = added, []
        elif earlier != [cell]:  # if it is unchanged, the student deleted it on purpose
            added.append(_new_cell(cell))
    own[:] = [cell for cell in own + added if cell_of(cell) not in unpaired]
    return left_out


def attach_figures(new: list[NotebookCell], own: list[NotebookCell]) -> None:
    """Give each cell of `own` the figures that it names, as the same cell of the new release has them."""
    released = list(map(cell_of, new))
    for cell in own:
        for index in versions(cell_of(cell), released) if "attachment:" in cell_of(cell).text else []:
            if figures := new[index].get("attachments"):
                cell["attachments"] = cell.get("attachments", {}) | figures


def _new_cell(cell: ReleasedCell) -> NotebookCell:
    made: NotebookCell = {"cell_type": cell.kind, "metadata": {}, "source": cell.text.splitlines(keepends=True)}
    return made | {"execution_count": None, "outputs": []} if cell.kind == "code" else made
