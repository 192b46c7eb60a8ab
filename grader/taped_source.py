"""A taped program's text. It shows which line to point at, and what a line that never ran would do."""

import ast
import contextlib
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from grader.formats.tape import NOWHERE, Tape

OBSERVATION, REWARD, TERMINATED, TRUNCATED = range(4)  # their positions in what `env.step` returns
_WEIGHTS = r"parameters\(|state_dict\(|\.weight\b|(?i:params)\b"
_WRITES = (
    r"load_state_dict|\.(copy|lerp|mul|add)_\(|_foreach_|(update|to)_parameters\(|\w\.data(\[:\])? *[-+*]?= |polyak"
)
_A_TIME_LIMIT = r"(?i:max\w*(ep|step|len|_t\b)|(ep|step)\w*max|limit|horizon)"
_NO_TARGETS_UPDATE = r"(?i)\bgrad\b|trace|best|torch\.load|checkpoint|ckpt"  # a step by hand, or a model that is put by
_A_TARGET = r"(?i)^[\w., ]*(targ|old|frozen)[\w., ]* = "
_ONLY_REPORTS = re.compile(r"^(print|logg|writer|wandb)")


class SourceStatement(NamedTuple):
    """A statement, where it stands."""

    file: str
    node: ast.stmt
    around: tuple[ast.stmt, ...]  # from the outermost inwards

    @property
    def head(self) -> ast.AST:
        """All of a simple statement, and the test of a compound one."""
        return getattr(self.node, "test", None) or getattr(self.node, "iter", None) or self.node

    @property
    def is_simple(self) -> bool:
        return not hasattr(self.node, "body")

    @property
    def function(self) -> ast.stmt | None:
        return next((each for each in reversed(self.around) if isinstance(each, ast.FunctionDef)), None)


class Source:
    def __init__(self, tape: Tape, texts: Mapping[str, str]) -> None:
        """`texts` are those of the program's scripts and cells, by their labels."""
        self._tape, self._texts = tape, texts
        self._places = {place: number for number, place in enumerate(tape.places)}
        self.statements = [
            each for file in dict.fromkeys(file for file, _ in tape.places) for each in self._parse(file)
        ]

    def _parse(self, file: str) -> Iterator[SourceStatement]:
        def inside(node: ast.AST, around: tuple[ast.stmt, ...]) -> Iterator[SourceStatement]:
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.stmt):
                    yield SourceStatement(file, child, around)
                    yield from inside(child, (*around, child))
                elif isinstance(child, ast.ExceptHandler):
                    yield from inside(child, around)

        if file in self._texts:
            with contextlib.suppress(SyntaxError, ValueError, RecursionError):
                yield from inside(ast.parse(re.sub(r"(?m)^([ \t]*)[%!].*", r"\1pass", self._texts[file])), ())

    def place_of(self, statement: SourceStatement | None) -> int:
        return self._places.get((statement.file, statement.node.lineno), NOWHERE) if statement else NOWHERE

    def at(self, place: int) -> SourceStatement | None:
        file, line = self._tape.places[place] if place != NOWHERE else ("", 0)
        holders = (each for each in reversed(self.statements) if each.file == file)
        return next((each for each in holders if each.node.lineno <= line <= (each.node.end_lineno or 0)), None)

    def last_run(self, statement: SourceStatement) -> int:
        return self._tape.last_run.get(self.place_of(statement), NOWHERE)

    def beside(self, place: int) -> list[SourceStatement]:
        """The statements of the function that holds this place, in order."""
        held = self.at(place)
        return [each for each in self.statements if held and (each.file, each.function) == (held.file, held.function)]

    def after(self, place: int) -> int:
        """The statement that follows the one at this place."""
        held = self.at(place)
        return (
            self.place_of(self.statements[self.statements.index(held) + 1]) if held in self.statements[:-1] else place
        )

    def mentions_in_arithmetic(self, pattern: str) -> bool:
        sums = (node for each in self.statements if each.is_simple for node in ast.walk(each.node))
        return any(re.search(pattern, ast.unparse(node)) for node in sums if isinstance(node, ast.BinOp))

    def multiplying(self, *patterns: str) -> int:
        """The first statement that ran, and that multiplies names which match all these patterns."""
        for each in (each for each in self.statements if each.is_simple and self.last_run(each) != NOWHERE):
            products = (node for node in ast.walk(each.node) if isinstance(getattr(node, "op", None), ast.Mult))
            for names in map(_names_in, products):
                if all(any(re.search(pattern, name) for name in names) for pattern in patterns):
                    return self.place_of(each)
        return NOWHERE

    def says(self, place: int, pattern: str) -> bool:
        statement = self.at(place)
        return bool(statement and re.search(pattern, ast.unparse(statement.head)))

    # What `env.step` returns, and what becomes of it.

    def returned_by(self, step_place: int, position: int) -> set[str]:
        """The names for one of the five things that the step at this place returns, and for what is made of it."""
        match self.at(step_place):
            case SourceStatement(node=ast.Assign(targets=[ast.Tuple(elts=parts)])) if len(parts) == 5:
                names = _names_in(parts[position]) - {"_"}
            case _:
                return set()
        for each in self.beside(step_place):
            if isinstance(each.node, ast.Assign) and position >= 2 and _is_a_flag(each.node.value, names):
                names |= {target.id for target in each.node.targets if isinstance(target, ast.Name)}
        return names

    def storing(self, step_place: int, position: int, mixed_with: int | None = None) -> int:
        """The first statement after the step that keeps what it returned at this position."""
        for each, values in self._stores_after(step_place):
            names = self.returned_by(step_place, position)
            others = names if mixed_with is None else self.returned_by(step_place, mixed_with)
            if any(_names_in(value) & names and _names_in(value) & others for value in values):
                return self.place_of(each)
        return NOWHERE

    def stores_alone(self, step_place: int, position: int, without: int) -> bool:
        names, others = self.returned_by(step_place, position), self.returned_by(step_place, without)
        values = (value for _, values in self._stores_after(step_place) for value in values)
        return any(_names_in(value) & names and not _names_in(value) & others for value in values)

    def _stores_after(self, step_place: int) -> Iterator[tuple[SourceStatement, list[ast.expr]]]:
        line = self._tape.places[step_place][1] if step_place != NOWHERE else 0
        for each in self.beside(step_place):
            if each.node.lineno > line and each.is_simple and not _ONLY_REPORTS.match(ast.unparse(each.node)):
                match each.node:
                    case ast.Expr(ast.Call() as call):
                        yield each, _leaves([*call.args, *(keyword.value for keyword in call.keywords)])
                    case ast.Assign(targets=[target], value=value) if _is_a_slot(target):
                        yield each, _leaves([value])

    def deciding_on_a_reset(self, step_place: int) -> int:
        """The test that looks at the step's flags, and then resets or leaves the episode's loop."""
        flags = self.returned_by(step_place, 2) | self.returned_by(step_place, 3)
        for each in self.beside(step_place):
            ends = isinstance(each.node, ast.If) and re.search(r"\breset\b|\bbreak\b", ast.unparse(each.node))
            if (ends or isinstance(each.node, ast.While)) and _names_in(each.head) & flags:
                return self.place_of(each)
        return NOWHERE

    def counts_to(self, limit: int) -> bool:
        """Whether it compares something with the environment's time limit, other than to end a loop."""
        number = rf"(?<![\w.])({limit}|{limit - 1})(?![\w.])"
        settings = (re.findall(rf"(\w+)\W? ?(?:: \w+ )?[=:] ?{number}", text) for text in self._texts.values())
        pattern = "|".join([_A_TIME_LIMIT, number, *(rf"\b{found[0]}\b" for each in settings for found in each)])
        heads = (each.head for each in self.statements if each.is_simple or isinstance(each.node, ast.If))
        comparisons = (part for head in heads for part in ast.walk(head) if isinstance(part, ast.Compare))
        return any(re.search(pattern, ast.unparse(each)) for each in comparisons)

    def drawing(self, since: int) -> int:
        """The statement that draws a batch's indices."""
        running = (each for each in self.statements if each.is_simple and self.last_run(each) > since)
        drawing = [
            each
            for each in running
            if re.search(r"(randint|integers|choices?)\(.*(batch|size|, n\b)", ast.unparse(each.node), re.I)
        ]
        return self.place_of(drawing[0] if drawing else None)

    # The statements that change weights.

    @cached_property
    def copying(self) -> list[SourceStatement]:
        """Those that write one network's weights into another's, or would if they did not only rebind a name."""

        def is_about_weights(statement: SourceStatement) -> bool:
            loops = [each.iter for each in statement.around if isinstance(each, ast.For)]
            if re.search(_NO_TARGETS_UPDATE, " ".join(map(ast.unparse, [*loops, statement.node]))):
                return False
            holder = statement.function or statement.node
            is_near_weights = re.search(_WEIGHTS, " ".join(map(ast.unparse, [*loops, holder])))
            is_in_a_pairing = any(len(re.findall(_WEIGHTS, ast.unparse(each))) > 1 for each in loops)
            return bool(is_in_a_pairing or (is_near_weights and re.search(_WRITES, ast.unparse(statement.node))))

        return [each for each in self.statements if each.is_simple and is_about_weights(each)]

    def _matching(self, pattern: str) -> list[SourceStatement]:
        return [each for each in self.statements if each.is_simple and re.search(pattern, ast.unparse(each.node))]

    def building_a_target(self) -> int:
        return self.place_of(next(iter(self._matching(_A_TARGET + r"([\w., ()]+$|.*(deepcopy|[A-Z]\w+)\()")), None))

    def may_yet_copy(self, since: int) -> bool:
        """Whether a branch that has been passed over since that time would copy weights."""
        return self._may_yet_run([*self.copying, *self._matching(_A_TARGET + r".*deepcopy\(")], since)

    def may_yet_step(self, since: int) -> bool:
        """The same for an optimiser's step."""
        return self._may_yet_run(self._matching(r"^(?!.*(?i:sched|lr)).*\.step\(\)"), since)

    def _may_yet_run(self, statements: list[SourceStatement], since: int) -> bool:
        for _ in range(4):  # through so many calls of the program's own functions
            functions = {each.function.name for each in statements if isinstance(each.function, ast.FunctionDef)}
            functions -= {"__init__"}
            callers = [each for each in self.statements if each.is_simple and _names_in(each.node) & functions]
            statements = statements + [each for each in callers if each not in statements]
        return any(self.last_run(each) <= since and self._is_within_reach(each, since) for each in statements)

    def _is_within_reach(self, statement: SourceStatement, since: int) -> bool:
        """Whether it is in a block that has been running since then, or in a function that has been leaving early."""
        blocks = [block for block in statement.around if isinstance(block, ast.If | ast.For | ast.While)]
        runs = [(block, self.last_run(SourceStatement(statement.file, block, ()))) for block in blocks]
        if any(time > since for _, time in runs):
            return True
        has_begun_a_loop = any(time != NOWHERE and not isinstance(block, ast.If) for block, time in runs)
        if has_begun_a_loop and self.last_run(statement) == NOWHERE:  # whose first round may be a long one
            return True
        others = self.beside(self.place_of(statement))
        return any(isinstance(other.node, ast.Return) and self.last_run(other) > since for other in others)


def _names_in(node: ast.AST) -> set[str]:
    parts = list(ast.walk(node))
    names = {part.id for part in parts if isinstance(part, ast.Name)}
    return names | {part.attr for part in parts if isinstance(part, ast.Attribute)}


def _is_a_flag(value: ast.expr, flags: set[str]) -> bool:
    return bool(_names_in(value) & flags) and len(_names_in(value) - flags) <= 4


def _is_a_slot(target: ast.expr) -> bool:
    return any(isinstance(part, ast.Subscript) for part in ast.walk(target))


def _leaves(values: list[ast.expr]) -> list[ast.expr]:
    """The fields, where several are packed in a tuple or in a call of a record's class."""
    leaves = []
    for value in values:
        parts = getattr(value, "elts", None) or getattr(value, "args", None) or []
        leaves += _leaves(parts) if len(parts) > 2 or isinstance(value, ast.Tuple) else [value]
    return leaves
