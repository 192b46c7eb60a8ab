"""The synthetic training scripts, right and wrong, on which `grade diagnose` is tried."""

import ast
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from grader.formats import storage
from grader.formats.diagnosis import Diagnosis
from grader.sandbox.launcher import Launcher
from grader.student.diagnosing import diagnose_with

DATA = Path(__file__).parent / "data"
SETS = (1, 2, 3, 4, 5)


@dataclass(frozen=True)
class Script:
    family: str
    name: str
    source: str
    algorithm: str | None = None  # of a right one
    gamma: float | None = None
    mistake: str | None = None  # of a wrong one, if it has a name
    lines: frozenset[int] = frozenset()
    is_unread: bool = False

    @property
    def is_right(self):
        return self.algorithm is not None

    def __str__(self):
        return f"{self.family}-{self.name}"


def edited(source, *edits):
    for old, new in edits:
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    return source


def lines_with(source, *pieces):
    """Every line of each statement that holds one of the pieces."""
    starts = [piece.strip().partition("\n")[0] for piece in pieces]
    found = {number for number, line in enumerate(source.split("\n"), 1) if any(start in line for start in starts)}
    simple = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt) and not hasattr(node, "body")]
    spans = [set(range(node.lineno, node.end_lineno + 1)) for node in simple]
    return frozenset(found.union(*(span for span in spans if span & found)))


@cache
def blind(number):
    scripts = []
    for family, kinds in storage.read_toml(DATA / f"blind-scripts-{number}.toml", dict).items():
        for name, right in kinds["right"].items():
            scripts.append(
                Script(family, name, right["source"], right["algorithm"], right["gamma"], is_unread="unread" in right)
            )
        for name, wrong in kinds.get("wrong", {}).items():
            source = edited(kinds["right"][wrong["base"]]["source"], *wrong["edits"])
            lines = lines_with(source, *wrong["lines"])
            scripts.append(Script(family, name, source, mistake=wrong.get("mistake"), lines=lines))
    return scripts


@cache
def variants():
    """Right scripts that resemble a fault or have a rare form, and wrong ones in those forms."""
    written = storage.read_toml(DATA / "script-variants.toml", dict)
    sources, scripts = dict(written["bases"]), []
    for name, variant in written["variants"].items():
        sources[name] = edited(sources[variant["base"]], *variant["edits"])
        gamma, mistake = variant.get("gamma", 0.97), variant.get("mistake")
        scripts.append(
            Script("variant", name, sources[name], gamma=gamma, mistake=mistake, is_unread="unread" in variant)
        )
    return scripts


def right(name):
    return next(script.source for script in blind(1) if script.name == name)


def diagnose(launcher: Launcher, source: str, seconds: float = 60) -> Diagnosis:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.py")
        path.write_text(source, encoding="utf-8")
        return diagnose_with(launcher, path, [], seconds)
