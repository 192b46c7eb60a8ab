"""Gives a handout its release id, and records it as it was given out."""

import ast
import hashlib
import json
from collections.abc import Iterator

import msgspec

from grader.authoring.generating.notebooks import definition
from grader.formats import release as releases
from grader.formats.bundle import Bundle, HoleTask, TestedTask
from grader.formats.release import Release, ReleasedCell
from grader.worker.homework.placing import handout_statements


def release_id(public: Bundle, texts: object, runtime: dict[str, bytes]) -> str:
    """The same for every generation of the same handout, whatever the secret and the hidden cases."""
    parts = (public, texts, _digests(runtime))
    return hashlib.sha256(msgspec.json.encode(parts, order="deterministic")).hexdigest()[:8]


def stamp(private: Bundle, release: str) -> None:
    """The comment goes at the end of each file that the student fills in, so that no line's number changes."""
    private.release = release
    for module in set(private.homes.values()):
        private.modules[module] += f"\n\n{releases.stamp(release)}\n"
    for file in {hole.file for hole in private.homework.holes} - {""} if private.homework else []:
        assert private.homework
        private.homework.files[file] += f"\n\n{releases.stamp(release)}\n"


def changes_since(earlier: Bundle | None, public: Bundle) -> dict[str, list[str]]:
    """For each earlier release, the tasks that have changed since. Both bundles are public ones.

    A release that has come back lists itself too, which is how `grade update` knows it for the later one.
    """
    if earlier is None or not earlier.release:
        return {}
    if earlier.release == public.release:
        return earlier.changed_since
    changed = [task for task in public.points if _contract(earlier, task) != _contract(public, task)]
    history: dict[str, list[str]] = earlier.changed_since | {earlier.release: []}
    return {release: sorted({*tasks, *changed} & public.points.keys()) for release, tasks in history.items()}


def _contract(bundle: Bundle, task: str) -> tuple[bytes, str] | None:
    """What a student is told about a task, and what it is checked against in public."""
    if task not in bundle.points:
        return None
    stub = definition(bundle.modules[bundle.homes[task]], task) if task in bundle.homes else ""
    told: list[object] = [found := bundle.task(task)]
    if bundle.homework and isinstance(found, TestedTask):
        told += [bundle.homework.test(name).text for name in found.tests]
    elif bundle.homework and isinstance(found, HoleTask):
        told += [each.packed_public for each in bundle.homework.examples if set(each.holes) & set(found.holes)]
        stub = "\n".join(_stubs_of(bundle, found.holes))
    return msgspec.json.encode(told, order="deterministic"), stub


def _stubs_of(bundle: Bundle, holes: list[str]) -> Iterator[str]:
    """Each function or method of a master's handout that is one of these holes."""
    for statement in handout_statements(bundle.starter_code):
        if isinstance(node := statement.node, ast.FunctionDef | ast.ClassDef):
            members = {f"{node.name}.{each.name}": each for each in node.body if isinstance(each, ast.FunctionDef)}
            yield from (ast.unparse(each) for name, each in (members | {node.name: node}).items() if name in holes)


def listing(handout: dict[str, bytes], bundle: Bundle) -> dict[str, bytes]:
    """The handout's `grading/release.json`."""
    editable = [name for name in handout if name.endswith((".py", ".md", ".gitignore"))]
    cells = json.loads(handout.get(f"{bundle.assignment}.ipynb", b"{}")).get("cells", [])
    release = Release(
        id=bundle.release,
        sha256=_digests(handout),
        texts={
            name: handout[name].decode(errors="replace") for name in sorted(editable) if not name.startswith("grading/")
        },
        cells=[ReleasedCell(cell["cell_type"], "".join(cell["source"])) for cell in cells],
    )
    return {releases.IN_HANDOUT.as_posix(): msgspec.json.encode(release)}


def _digests(files: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(data).hexdigest() for name, data in sorted(files.items())}
