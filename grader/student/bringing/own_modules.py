"""The student's own modules that a brought answer imports."""

import ast
import itertools
from pathlib import Path, PurePosixPath

from grader.errors import Refusal
from grader.formats import storage
from grader.judge.answers import CodeAnswer
from grader.judge.sitting import Sitting
from grader.student.saving import saved_like
from grader.worker.loader.parsing import Broken, parse


def imported_by(code: list[str], earlier: Sitting, answer: CodeAnswer) -> dict[str, bytes]:
    """The files that this code imports, at any remove, by their paths from the answer's folder."""
    folder = PurePosixPath(answer.path).parent
    beside = {}
    for upload in earlier.handin.uploads:
        path = PurePosixPath(upload.path)
        if path.is_relative_to(folder) and ".." not in path.parts and path.suffix == ".py" and not upload.superseded:
            beside[path.relative_to(folder).as_posix()] = upload.data
    found: dict[str, bytes] = {}
    unread = list(code)
    while unread:
        modules = {_top(name) for node in _imports(unread.pop()) for name in _modules_in(node)}
        for name, data in beside.items():
            if name not in found and _module_of(name) in modules - earlier.bundle.modules.keys():
                found[name] = data
                unread.append(_text_of(data))
    return found


def placed(files: dict[str, bytes], handout: Path) -> tuple[dict[str, bytes], dict[str, str]]:
    """The files as they are to be written, and the new name of each module whose own is another file's here."""
    present = {_module_of(name) for name in files if (handout / name).exists()}
    new_names: dict[str, str] = {}
    numbers = itertools.count(2)
    while True:
        moved = {_moved(name, new_names): _file_importing(data, new_names) for name, data in files.items()}
        if all(_is_free_for(data, handout / name) for name, data in moved.items()):
            return moved, new_names
        number = next(numbers)
        new_names = {module: f"{module}_{number}" for module in sorted(present)}


def importing(text: str, new_names: dict[str, str]) -> str:
    """The code, importing these modules by their new names, and calling them by their old ones."""
    lines = [line.encode() for line in text.split("\n")]
    for node in sorted(_imports(text), key=lambda node: (node.lineno, node.col_offset), reverse=True):
        if not {_top(name) for name in _modules_in(node)} & new_names.keys():
            continue
        if isinstance(node, ast.ImportFrom):
            node.module = _with_new_top(node.module or "", new_names)
        for alias in node.names if isinstance(node, ast.Import) else []:
            if _top(alias.name) in new_names:
                if "." in alias.name and not alias.asname:
                    raise Refusal(f"Both folders have a {_top(alias.name)}/, and they differ. Rename one of them.")
                alias.name, alias.asname = _with_new_top(alias.name, new_names), alias.asname or alias.name
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
        lines[first : last + 1] = [before + ast.unparse(node).encode() + after]
    return b"\n".join(lines).decode()


def _file_importing(data: bytes, new_names: dict[str, str]) -> bytes:
    text = importing(_text_of(data), new_names)
    return data if text == _text_of(data) else saved_like(data, text)


def _is_free_for(data: bytes, path: Path) -> bool:
    return not path.exists() or (path.is_file() and _text_of(path.read_bytes()) == _text_of(data))


def _text_of(data: bytes) -> str:
    text, _ = storage.decode(data) or ("", "")
    return text.replace("\r\n", "\n")


def _imports(text: str) -> list[ast.Import | ast.ImportFrom]:
    nodes = [node for each in parse(text) if not isinstance(each, Broken) for node in ast.walk(each)]
    return [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]


def _modules_in(node: ast.Import | ast.ImportFrom) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    return [] if node.level else [node.module or ""]


def _top(module: str) -> str:
    return module.partition(".")[0]


def _with_new_top(module: str, new_names: dict[str, str]) -> str:
    return new_names[_top(module)] + module.removeprefix(_top(module))


def _module_of(path: str) -> str:
    """The top one, if the file is in a package."""
    return path.partition("/")[0].removesuffix(".py")


def _moved(path: str, new_names: dict[str, str]) -> str:
    module = _module_of(path)
    return new_names.get(module, module) + path.removeprefix(module)
