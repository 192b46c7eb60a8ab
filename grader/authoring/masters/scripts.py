"""Reads a module. One that tests itself, with assertions at its top level, is cut into cells and run as a script."""

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from grader.authoring.masters import cells, markers
from grader.authoring.masters.markers import RAISING_STUB, MarkedText, points_in
from grader.authoring.masters.model import EXAMPLE, Case, ExampleSource, InScript, Master, TestedQuestion, as_id
from grader.authoring.masters.program import nodes_of, with_what_they_use, words_in
from grader.errors import Refusal
from grader.worker.homework.placing import is_main_guard
from grader.worker.loader.names import Definition, bound_by

_CELL_MARK = re.compile(r"\s*# ?%%")


@dataclass
class _Section:
    """Neighbouring top-level statements, which stand for a notebook's cell."""

    first: int  # its first line
    header: re.Match[str] | None = None
    nodes: list[ast.stmt] = field(default_factory=list)
    is_apart: bool = False  # it is one definition, or one statement with a solution

    @property
    def lines(self) -> range:
        return range(self.first, (self.nodes[-1].end_lineno or 0) + 1)

    def text_in(self, module: str) -> str:
        return textwrap.dedent("\n".join(module.split("\n")[self.lines.start - 1 : self.lines.stop - 1]))


def read(master: Master, name: str, source: str, where: str) -> MarkedText:
    """Add its tests to the master, and return its text."""
    lines = source.split("\n")
    hiding = {number for number, line in enumerate(lines, 1) if (found := _header(line)) and found["hidden"]}
    text = markers.read(source, where, RAISING_STUB, hidden=hiding)
    whole = text.with_hidden or text.solved
    try:
        body = ast.parse(whole).body
    except SyntaxError as error:
        if text.solutions or text.with_hidden:
            raise Refusal(f"{where}, line {error.lineno}: {error.msg}.") from None
        return text
    sections = list(_sections(body, text, whole))
    if text.with_hidden:
        hiding.update(line for each in sections if each.header and each.header["hidden"] for line in each.lines)
        text = markers.read(source, where, RAISING_STUB, hidden=hiding)
        hiding.update(node.lineno for node in body if is_main_guard(node) and _is_hidden(node.body, text))  # type: ignore[attr-defined]
        text = markers.read(source, where, RAISING_STUB, hidden=hiding)
    if text.with_hidden or not master.has_own_points:
        _add_tests(master, name, where, text, sections)
    return text


def _header(line: str) -> re.Match[str] | None:
    return cells.TEST_HEADER.fullmatch(line)


def _is_hidden(nodes: list[ast.stmt], text: MarkedText) -> bool:
    lines = text.solved.split("\n")
    return not any(lines[node.lineno - 1].strip() for node in nodes)


def _sections(body: list[ast.stmt], text: MarkedText, whole: str) -> Iterator[_Section]:
    """A test with a header goes on to the next header, cell or solution. Any other also ends at a definition."""
    lines, section, last = whole.split("\n"), _Section(1), 0
    for node in (
        each for top in body for each in (top.body if isinstance(top, ast.If) and is_main_guard(top) else [top])
    ):
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
        above, end = lines[last : first - 1], node.end_lineno or first
        header = next(filter(None, map(_header, reversed(above))), None)
        is_a_hole = any(each.lines[0] <= end and first <= each.lines[-1] for each in text.solutions)
        is_cut = any(_CELL_MARK.match(line) or line.startswith("if ") for line in above)
        is_cut |= bool(section.nodes) and node.col_offset < section.nodes[-1].col_offset and first > last
        is_headed = bool(header or (section.header and not is_cut))
        is_apart = is_a_hole or (isinstance(node, Definition) and not is_headed and not _is_hidden([node], text))
        if header or is_cut or is_apart or section.is_apart or not section.nodes:
            yield from [section] if section.nodes else []
            start = last + 1 + above.index(header[0]) if header and not is_apart else first
            section = _Section(start, None if is_apart else header, [], is_apart)
        section.nodes.append(node)
        last = end
    yield from [section] if section.nodes else []


def _add_tests(master: Master, name: str, where: str, text: MarkedText, sections: list[_Section]) -> None:
    checkers, earlier = cells.checkers_in([text.shown]), list[ast.stmt]()
    for index, section in enumerate(sections):
        public = section.text_in(text.solved)
        whole = section.text_in(text.with_hidden) if text.with_hidden else public
        place, is_partly_hidden = f"{where}, line {section.first}", whole.split() != public.split()
        if section.is_apart and is_partly_hidden:
            raise Refusal(f"{place}: hidden tests cannot stand inside a definition. Move them to the top level.")
        checking = [node for node in section.nodes if not section.is_apart and cells.checks(node, checkers)]
        stated = points_in(section.header) if section.header else None
        if checking or is_partly_hidden or stated is not None:
            if not section.header and not is_partly_hidden:  # what follows its last assertion may be a long demo
                section.nodes = section.nodes[: section.nodes.index(checking[-1]) + 1]
                public = section.text_in(text.solved)
            case = Case(public, place, None, 1 if stated is None else stated, is_in_the_cell=True)
            case.in_file = InScript(name, index)
            title = as_id(section.header["name"]) if section.header and section.header["name"] else ""
            question = TestedQuestion(title, case.points, cells.cases_of(case, whole if is_partly_hidden else ""))
            for each in question.cases:
                each.uses = with_what_they_use(nodes_of(each.source), earlier)
            master.questions.append(question)
        earlier += [node for node in section.nodes if not (isinstance(node, Definition) and text.solutions)]
    if any(isinstance(case.in_file, InScript) and case.in_file.file == name for case in master.cases):
        master.scripts[name] = [_as_a_cell(section, text) for section in sections]


def _as_a_cell(section: _Section, text: MarkedText) -> str:
    """Enough to find it in a student's version. A definition is known by its name alone."""
    if not section.is_apart:
        return section.text_in(text.solved)
    (node,) = section.nodes
    is_given = not any(node.lineno in each.lines for each in text.solutions)
    return f"def {node.name}(): ..." if isinstance(node, Definition) and is_given else ""


def add_examples(master: Master) -> None:
    """Those that stand in a module with solutions. They use its names."""
    for file, text in master.modules.items():
        names, nodes = EXAMPLE.findall(text.shown), nodes_of(text.solved) if text.solutions else []
        functions: list[ast.stmt] = [node for node in nodes if isinstance(node, ast.FunctionDef) and node.name in names]
        used = words_in(functions) & {name for node in nodes for name in bound_by(node)} - set(names)
        if functions:
            opening = f"from {master.module_name(file)} import {', '.join(sorted(used))}\n" if used else ""
            master.examples.append(ExampleSource(opening + "\n".join(map(ast.unparse, functions)), file))
