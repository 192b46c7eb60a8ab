"""Reads a master that was written for Otter Assign, whose raw cells mark out each question and its parts."""

import ast
import dataclasses
import keyword
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from grader.authoring.masters import cells
from grader.authoring.masters.markers import OTTERS_STUB, TEXT_STUB, MarkedText
from grader.authoring.masters.model import Case, Essay, HandoutCell, Master, SavedCell, TestedQuestion, as_id, points_of
from grader.errors import Refusal
from grader.formats import storage
from grader.formats.points import Points, added, tidy
from grader.text import listed

_BOUNDARY = re.compile(
    r"\s*#\s*(?:(?P<end>BEGIN|END)\s+(?P<block>QUESTION|PROMPT|SOLUTION|TESTS)|ASSIGNMENT\s+CONFIG)[ \t]*(\n|$)",
    re.IGNORECASE,
)
_FENCED = re.compile(r"^[ \t]*```otter[ \t]*\n(.*?)^[ \t]*```[ \t]*$", re.DOTALL | re.MULTILINE)
_OLDER_FORMAT = re.compile(r"^\s*```\w*\s*\n\s*BEGIN (QUESTION|ASSIGNMENT)\s*$", re.MULTILINE)
_HIDDEN = re.compile(r"\s*#.*\bhidden\b.*(\n|$)", re.IGNORECASE)
_IGNORED = re.compile(r"##?\s*ignore", re.IGNORECASE)
_TEST_CONFIG = re.compile(
    r"\s*(\"\"\"|''')\s*#\s*BEGIN TEST CONFIG[ \t]*\n(?P<config>.*?)\1;?\s*#\s*END TEST CONFIG[ \t]*(\n|$)",
    re.DOTALL | re.IGNORECASE,
)
_QUESTION_KEYS = {"name", "manual", "points", "check_cell", "export", "all_or_nothing"}
_TEST_KEYS = {"hidden", "points", "name", "success_message", "failure_message"}


def unfenced(saved: SavedCell) -> Iterator[SavedCell]:
    """Where there are no raw cells, as on Colab, a fenced block in the prose stands for one."""
    if saved.kind == "markdown" and _OLDER_FORMAT.search(saved.source):
        raise Refusal(
            f"{saved.where} is in otter's older format, which is not read. Convert the notebook with otter 4's "
            "`python -m otter.assign.v0.convert`."
        )
    parts = _FENCED.split(saved.source) if saved.kind == "markdown" else [saved.source]
    if len(parts) == 1:
        yield saved
        return
    for index, part in enumerate(parts):
        if part.strip():
            yield dataclasses.replace(saved, kind="raw" if index % 2 else "markdown", source=part.strip("\n"))


def boundary_text(saved: SavedCell) -> str | None:
    return saved.source if saved.kind == "raw" and _BOUNDARY.match(saved.source) else None


def is_for_otter(saved: list[SavedCell]) -> bool:
    texts = [text.strip().upper() for text in map(boundary_text, saved) if text]
    return any("QUESTION" in text[:30] or "CONFIG" in text[:30] for text in texts)


@dataclass
class _Block:
    """One question, while it is being read."""

    config: dict[str, Any]
    where: str
    in_order: list[tuple[str, SavedCell]] = field(default_factory=list)


def _yaml(text: str, where: str) -> dict[str, Any]:
    try:
        config = yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise Refusal(f"{where} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(config, dict):
        raise Refusal(f"{where} should hold lines such as `name: q1`.")
    return {str(key): value for key, value in config.items()}


def read(master: Master, saved: list[SavedCell]) -> None:
    master.has_own_points = True
    _OtterReader(master).read(saved)


class _OtterReader:
    def __init__(self, master: Master) -> None:
        self._master = master
        self._is_ok_format = True
        self._seed_line: tuple[re.Pattern[str], str] | None = None

    def read(self, saved: list[SavedCell]) -> None:
        block: _Block | None = None
        part = ""
        for cell in saved:
            text = boundary_text(cell)
            if _IGNORED.match(cell.source):
                continue
            if text is None:
                if block is None:
                    cells.add_plain(self._master, cell, OTTERS_STUB)
                else:
                    block.in_order.append((part, cell))
                continue
            marker = _BOUNDARY.match(text)
            assert marker
            words = f"{marker['end']} {marker['block']}".upper()
            if not marker["end"]:
                self._configure(_yaml(text, cell.where), cell.where)
            elif words == "BEGIN QUESTION" and block is None:
                block = _Block(_yaml(text, cell.where), cell.where)
            elif words == "END QUESTION" and block and not part:
                self._add_question(block)
                block = None
            elif words.startswith("BEGIN") and block and not part and words != "BEGIN QUESTION":
                part = marker["block"].upper()
            elif part and words == f"END {part}":
                part = ""
            else:
                inside = (
                    f"inside a {part.lower()} block" if part else "inside a question" if block else "in no question"
                )
                raise Refusal(f"{cell.where}: {words} cannot stand here, {inside}.")
        if block:
            raise Refusal(f"{block.where}: BEGIN QUESTION has no END QUESTION after it.")
        self._require_a_seed(saved)
        if self._seed_line:
            assignment, for_students = self._seed_line
            for each in self._master.code_cells:
                each.text.shown = assignment.sub(for_students, each.text.shown)

    def _configure(self, config: dict[str, Any], where: str) -> None:
        master = self._master
        if file := config.pop("config_file", None):
            path = master.path.parent / str(file)
            config = _yaml(storage.read_text(path), str(path)) | config
        generate, tests, seed = (_table(config.pop(key, None)) for key in ("generate", "tests", "seed"))
        master.manifest.title = master.manifest.title or str(config.pop("name", "") or "") or None
        master.included += _paths(config.pop("files", None)) + _paths(config.pop("student_files", None))
        master.excluded += _paths(config.pop("autograder_files", None))
        config.pop("strip_solutions_from_all_cells", None)  # they always are
        self._is_ok_format = bool(tests.pop("ok_format", True))
        if seed.get("variable"):
            variable = str(seed["variable"])
            master.before_each_cell = f"{variable} = {seed.get('autograder_value')!r}"
            assignment = re.compile(rf"(?m)^(\s*{re.escape(variable)}\s*=)(?!=).*")
            self._seed_line = assignment, rf"\1 {seed.get('student_value')!r}"
        elif isinstance(number := generate.pop("seed", seed.get("autograder_value")), int):
            master.before_each_cell = f"__import__('random').seed({number}); __import__('numpy').random.seed({number})"
        unused = [*config, *(f"generate.{key}" for key in generate), *(f"tests.{key}" for key in tests)]
        self._note_unused(unused, where)

    def _require_a_seed(self, saved: list[SavedCell]) -> None:
        """A student's notebook has no `# SEED` line, so without one it could not match the master's numbers."""
        seeded = [cell for cell in saved if cell.kind == "code" and re.search(r"(?m)# SEED\s*$", cell.source)]
        if seeded and not self._master.before_each_cell:
            raise Refusal(f"{seeded[0].where} has a `# SEED` line, so the assignment's config needs a `seed`.")

    def _note_unused(self, keys: list[str], where: str) -> None:
        if keys:
            self._master.notes.append(f"{where}: these settings of otter's are not used: {listed(keys)}.")

    def _add_question(self, block: _Block) -> None:
        master, config = self._master, block.config
        if "name" not in config:
            raise Refusal(f"{block.where}: this question has no `name`.")
        self._note_unused(sorted(config.keys() - _QUESTION_KEYS), block.where)
        tests = [cell for part, cell in block.in_order if part == "TESTS" and cell.kind == "code"]
        name, first = as_id(config["name"]), len(master.cells)
        if not config.get("manual"):
            self._add_cells(block)
        elif not tests:
            self._add_essay(block, name)
            return
        else:
            self._add_essay(block, f"{name}-written")
            master.notes.append(f"{block.where}: the tests earn {name}, and a person marks {name}-written besides.")
        question = TestedQuestion(name, 0, [], master.cells[first:], bool(config.get("all_or_nothing")))
        self._note_unmarked(block, question.cells)
        stated = [self._case(cell, question) for cell in tests if not cells.add_examples(master, cell)]
        question.points = _share_out(config.get("points"), stated, question.cases, block.where)
        if any(not case.hidden for case in question.cases) and config.get("check_cell", True):
            master.cells.append(HandoutCell.check(question.id))
        for case in question.cases:
            case.after = master.code_cells[-1] if master.code_cells else None
        master.questions.append(question)

    def _add_cells(self, block: _Block) -> None:
        """Prose in a solution block is left out, unless it is tagged."""
        for part, cell in block.in_order:
            is_included = cell.kind == "code" or "otter_include" in (cell.metadata.get("tags") or [])
            if part == "TESTS" or (part == "SOLUTION" and not is_included):
                continue
            if not cells.add_examples(self._master, cell):
                cells.append(self._master, cell, self._marked(cell))

    def _marked(self, cell: SavedCell, is_a_solution: bool = False) -> MarkedText:
        text = cells.marked(cell, OTTERS_STUB, is_a_solution)
        if text.with_hidden:
            raise Refusal(f"{cell.where}: in a question of otter's, a hidden test is a cell that begins `# HIDDEN`.")
        return text

    def _note_unmarked(self, block: _Block, added_cells: list[HandoutCell]) -> None:
        code = [cell for part, cell in block.in_order if part == "SOLUTION" and cell.kind == "code"]
        if code and not any(cell.text.solutions for cell in added_cells):
            self._master.notes.append(
                f"{code[0].where} is in a solution block, but has no marker. As in otter, students get it whole."
            )

    def _add_essay(self, block: _Block, name: str) -> None:
        master, by_part = self._master, dict[str, list[SavedCell]]()
        for part, cell in block.in_order:
            by_part.setdefault(part, []).append(cell)
        prose = [cells.append(master, cell, self._marked(cell)) for cell in by_part.get("", [])]
        solution = [(cell, self._marked(cell, cell.kind != "code")) for cell in by_part.get("SOLUTION", [])]
        model = [f"```python\n{text.solved}\n```" if cell.kind == "code" else text.solved for cell, text in solution]
        answer = [(cell, self._marked(cell)) for cell in by_part.get("PROMPT", [])]
        texts = [(cell, text) for cell, text in solution if cell.kind != "code"]
        answer += [(cell, text) for cell, text in solution if cell.kind == "code"]
        if texts and "PROMPT" not in by_part:
            answer.append((texts[0][0], MarkedText.all_solution(texts[0][1].solved, TEXT_STUB)))
        stated = block.config.get("points")
        stated = None if isinstance(stated, list | dict) else stated  # those are its tests'
        essay = Essay(
            id=name,
            points=1 if stated is None else points_of(stated, block.where),
            prompt="\n\n".join(cell.text.shown for cell in prose if cell.kind == "markdown"),
            model="\n\n".join(model),
        )
        cells.add_essay(master, essay, answer)

    def _case(self, cell: SavedCell, question: TestedQuestion) -> Points | None:
        """Add the cell's test to the question. Return the points that it states."""
        hidden = _HIDDEN.match(cell.source)
        source = cell.source[hidden.end() :] if hidden else cell.source
        header = _TEST_CONFIG.match(source)
        config = _yaml(header["config"], cell.where) if header else {}
        self._note_unused(sorted(config.keys() - _TEST_KEYS), cell.where)
        source = source[header.end() :] if header else source
        text = self._marked(SavedCell("code", source, cell.where, {}, {}, None))
        if text.solutions:
            raise Refusal(f"{cell.where}: a test cannot hold a solution.")
        source = text.solved
        case = Case(source if self._is_ok_format else _calling(source, cell.where), cell.where, None)
        case.hidden, case.advice = bool(config.get("hidden", hidden)), str(config.get("failure_message") or "")
        case.is_doctest, case.output = self._is_ok_format, cell.output
        question.cases.append(case)
        return None if config.get("points") is None else points_of(config["points"], cell.where)


def _paths(value: Any) -> list[str]:
    return list(map(str, value)) if isinstance(value, list) else [str(value)] if value else []


def _table(value: Any) -> dict[str, Any]:
    return dict(value) if isinstance(value, dict) else {}


def _calling(source: str, where: str) -> str:
    """An exception-based test is one function. Each parameter is the student's global of that name, or `env`."""
    try:
        function = next(node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef))
    except (SyntaxError, StopIteration):
        raise Refusal(f"{where}: with `ok_format: false`, a test must be a function.") from None
    names = [argument.arg for argument in function.args.args]
    arguments = ", ".join("globals()" if name == "env" else name for name in names)
    definition = "\n".join(source.split("\n")[: function.end_lineno])
    constants = {node.value for node in ast.walk(function) if isinstance(node, ast.Constant)}
    looked_up = sorted(name for name in constants if isinstance(name, str) and re.fullmatch(r"[a-z_]\w*", name))
    mention = f"\nlambda: ({', '.join(looked_up)})" if "env" in names and _are_names(looked_up) else ""
    return f"{definition}\n{function.name}({arguments}){mention}"


def _are_names(words: list[str]) -> bool:
    return bool(words) and not any(map(keyword.iskeyword, words))


def _share_out(total: Any, stated: list[Points | None], cases: list[Case], where: str) -> Points:
    """Give each case its points by otter's rules, and return the question's."""
    if isinstance(total, dict) and "each" in total:
        total = [total["each"]] * len(cases)
    if isinstance(total, list):
        if len(total) != len(cases):
            raise Refusal(f"{where}: it lists {len(total)} points for {len(cases)} tests.")
        stated, total = [points_of(each, where) for each in total], None
    if not cases:
        return 0 if total is None else points_of(total, where)
    given = added(each or 0 for each in stated)
    left = (0 if given else 1) if total is None else points_of(total, where) - given
    if left < -1e-9:
        raise Refusal(f"{where}: its tests state more points than the question has.")
    for case, points in zip(cases, stated, strict=True):
        case.points = tidy(left / stated.count(None)) if points is None else points
    return added(case.points for case in cases)
