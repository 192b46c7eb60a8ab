"""What the kernel's machine has and a worker lacks: further packages, a GPU, and the handout's own folder."""

import ast
import os
import re
import sys
from types import ModuleType

from grader.formats.runtime import Runtime
from grader.student.kernel.history import History, Namespace, SourceNode
from grader.worker.loader import names

_ACCELERATOR = re.compile(r"(cuda|mps|xpu)(:\d+)?")
_ASKS_FOR_ONE = "is_available"


class Machine:
    def __init__(self, history: History, runtime: Runtime, course: set[str]) -> None:
        """`course` has the top-level names of the course's modules."""
        self._history, self._runtime, self._course = history, runtime, course

    def is_in_a_worker(self, module: str) -> bool:
        """Whether a worker has the module itself, and not a stand-in."""
        package = module.partition(".")[0]
        is_own = self._history.is_own(getattr(sys.modules.get(module), "__dict__", {}))
        return is_own or package in self._course or self._runtime.provides(package)

    def as_in_a_worker(self, text: str) -> str:
        if _ACCELERATOR.fullmatch(text):
            codes = self._history.code_of(self._history.namespace)
            return "cpu" if any(_ASKS_FOR_ONE in code.source for code in codes) else text
        if text.startswith(str(self._history.handout)) and text.isprintable():
            return os.path.relpath(text, self._history.handout) + os.sep * text.endswith(os.sep)
        return text

    def has_decided(self, name: str, namespace: Namespace) -> bool:
        """Whether the statement that set this global would give it another value in a worker."""
        maker = next(self._history.makers_of(name, namespace), None)
        if self.import_attempt_behind(name, namespace):
            return True
        if maker and isinstance(maker.node, ast.Import | ast.ImportFrom):  # a stand-in goes by the name in the import
            return not self.is_in_a_worker(_module_of(namespace[name]))
        if maker is None or not isinstance(maker.node, ast.Assign | ast.AnnAssign):
            return False
        if namespace[name] is True and _ASKS_FOR_ONE in ast.unparse(maker.node):
            return True
        read = [namespace[each] for each in names.uses_of(maker.node).reads if each in namespace]
        return any(self._is_lacking(_module_of(value)) for value in read)

    def import_attempt_behind(self, name: str, namespace: Namespace) -> SourceNode | None:
        """The `try` that set this global, if it imports a package that a worker lacks."""
        maker = next(self._history.makers_of(name, namespace), None)
        for whole in maker.code.whole_statements if maker else []:
            if maker and isinstance(whole, ast.Try) and maker.node in ast.walk(whole):
                imports = [part for part in whole.body if isinstance(part, ast.Import | ast.ImportFrom)]
                if any(self._is_lacking(module) for part in imports for module in names.uses_of(part).imports):
                    return SourceNode(maker.code, whole)
        return None

    def _is_lacking(self, module: str) -> bool:
        return not self.is_in_a_worker(module) and self._runtime.lacks(module.partition(".")[0])


def _module_of(value: object) -> str:
    if isinstance(value, ModuleType):
        return value.__name__
    return str(getattr(value, "__module__", None) or "builtins") if callable(value) else type(value).__module__
