"""Which names of the brought code must change, so that it and the code that is here already leave each other alone."""

import ast
import builtins
import itertools
from collections import defaultdict
from collections.abc import Collection

from grader.student.bringing.renaming import global_mentions, is_read
from grader.worker.loader import names


class Namespace:
    """What some top-level statements do with global names."""

    def __init__(self, statements: list[ast.stmt]) -> None:
        self.mentioned: set[str] = set()
        self.setters: dict[str, list[ast.stmt]] = defaultdict(list)
        self.written_into: set[str] = set()
        self.words = {word for each in statements for word in _words(each)}
        for statement in statements:
            self.written_into |= names.uses_of(statement).writes
            for name, node in global_mentions(statement):
                self.mentioned.add(name)
                if not is_read(node):
                    self.setters[name].append(statement)

    def definition(self, name: str) -> str | None:
        """A text that is equal for equal definitions. None unless the name has one, which holds no state."""
        setters = self.setters.get(name, [])
        imported = {_imported(each) for each in setters}
        if len(imported) == 1 and None not in imported:
            return imported.pop()
        texts = {ast.dump(each) for each in setters}
        is_fixed = len(texts) == 1 and name not in self.written_into and _holds_no_state(setters[0])
        return texts.pop() if is_fixed else None


def new_names(brought: Namespace, here: Namespace, tasks: Collection[str], settled: dict[str, str]) -> dict[str, str]:
    """The name here of each name that the brought code sets, and of each builtin that it uses and that is hidden here.

    `settled` has those that came with an earlier answer from the same file. A helper may not take a task's name.
    """
    hidden_builtins = {name for name in brought.mentioned & here.setters.keys() if hasattr(builtins, name)}
    undecided = (brought.setters.keys() | hidden_builtins) - settled.keys()
    changing = {name for name, new in settled.items() if new != name}
    for name in undecided:
        is_the_same = brought.definition(name) is not None and brought.definition(name) == here.definition(name)
        if (name in here.mentioned or name in tasks) and not is_the_same:
            changing.add(name)
    # The same text is another definition if a name in it stands for something else.
    shared = (undecided & here.mentioned) - changing
    while spoilt := {name for name in shared if Namespace(brought.setters[name]).mentioned & changing}:
        shared -= spoilt
        changing |= spoilt
    taken = brought.words | here.words
    return settled | {name: _unused(name, taken) if name in changing else name for name in sorted(undecided)}


def _unused(name: str, taken: set[str]) -> str:
    return next(new for number in itertools.count(2) if (new := f"{name}_{number}") not in taken)


def _words(statement: ast.stmt) -> set[str]:
    """Every identifier, local ones included."""
    return {value for node in ast.walk(statement) for _, value in ast.iter_fields(node) if isinstance(value, str)}


def _imported(statement: ast.stmt) -> str | None:
    """The full name of what it imports, however that is spelt."""
    match statement:
        case ast.Import([alias]):
            return alias.name if alias.asname else alias.name.partition(".")[0]
        case ast.ImportFrom(module, [alias], level):
            return f"{'.' * level}{module}.{alias.name}"
    return None


def _holds_no_state(node: ast.AST | None) -> bool:
    """Two answers that shared a list or a random generator would change each other, however alike they made it."""
    match node:
        case ast.FunctionDef(args=arguments):
            return all(map(_holds_no_state, [*arguments.defaults, *arguments.kw_defaults]))
        case ast.ClassDef(body=parts) | ast.Tuple(elts=parts):
            return all(map(_holds_no_state, parts))
        case ast.Assign(value=part) | ast.AnnAssign(value=part) | ast.Expr(part) | ast.UnaryOp(operand=part):
            return _holds_no_state(part)
        case ast.BinOp(left=left, right=right):
            return _holds_no_state(left) and _holds_no_state(right)
    return node is None or isinstance(node, ast.Constant | ast.Name | ast.Attribute | ast.Pass)
