"""The student's own Python files, as modules that the lab can run."""

import ast
import contextlib
import sys

from grader.formats.lab import OwnFiles
from grader.formats.programs import Standing
from grader.formats.release import PROVIDED
from grader.judge.sitting import Sitting

_NEVER_THE_STUDENTS = sys.stdlib_module_names | {"grader", "gymnasium", "numpy", "torch"}


class StudentFiles:
    def __init__(self, sitting: Sitting) -> None:
        self._sitting, self._bundle = sitting, sitting.bundle
        self._paths: dict[str, str] = {}
        self.sources: dict[str, str] = {}
        # A copy at the top of the handout takes the place of the one in provided/, as it does for Python.
        for document in sorted(sitting.handin.work.documents, key=lambda each: "/" not in each.path):
            name = self.module_at(document.path)
            parts = document.path.removesuffix(".py").split("/")
            is_module = document.path.endswith(".py") and all(part.isidentifier() for part in parts)
            if is_module and document.standing >= Standing.CURRENT and parts[0] not in _NEVER_THE_STUDENTS:
                self.sources[name], self._paths[name] = document.text, document.path

    def module_at(self, path: str) -> str:
        """The name under which the file at this path is imported."""
        name = path.removeprefix("./").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        plain = name.removeprefix(f"{PROVIDED}.")
        return plain if plain in self._bundle.modules else name

    def request(self) -> OwnFiles:
        homes = self._bundle.homes
        answers = self._sitting.runnable(list(homes))
        elsewhere = [each.task for each in answers if each.source.path != self._paths.get(homes[each.task])]
        return OwnFiles(self.sources, elsewhere)

    def used_by(self, module: str) -> dict[str, str]:
        """The source of this module, and of all of the student's or the course's that it imports."""
        known = self._bundle.modules | self.sources
        used: dict[str, str] = {}
        unread = [module]
        while unread:
            if (name := unread.pop()) in known and name not in used:
                used[name] = known[name]
                imported = _imported(known[name])
                unread += [each for each in known if each.partition(".")[0] in imported]
        return dict(sorted(used.items()))

    def edited(self, module: str) -> list[str]:
        """Of the course's files that this module uses, those that were changed outside the tasks."""
        return [
            self._paths[name]
            for name, source in self.used_by(module).items()
            if name in self._bundle.modules and self._is_edited(source, self._bundle.modules[name])
        ]

    def _is_edited(self, own: str, course: str) -> bool:
        mine = _definitions(own)
        given = {name: code for name, code in _definitions(course).items() if name not in self._bundle.homes}
        return any(mine.get(name, code) != code for name, code in given.items())


def _statements(source: str) -> list[ast.stmt]:
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):  # running it will say what is wrong
        return ast.parse(source).body
    return []


def _imported(source: str) -> set[str]:
    nodes = [node for statement in _statements(source) for node in ast.walk(statement)]
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    return {name.partition(".")[0] for name in names}


def _definitions(source: str) -> dict[str, str]:
    """Each top-level function, class and constant, without its layout and comments."""
    found = {}
    for node in _statements(source):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            found[node.name] = ast.dump(node)
        elif isinstance(node, ast.Assign):
            found[ast.unparse(node.targets[0])] = ast.dump(node)
    return found
