"""What must hold with no option set: the secret survives, a bundle is what it claims, and no solution is handed out."""

import itertools
import os

import pytest

from grader.authoring.generating import output
from grader.authoring.generating.generation import generate
from grader.authoring.sources.course import Assignment, Course
from grader.errors import Refusal
from grader.formats import bundle as bundles
from synthetic import ROOT, write

OWN = "\n\ndef unnamed(x):\n    # BEGIN SOLUTION\n    return x * 123456789 + 987654321\n    # END SOLUTION\n"


def test_a_kill_at_any_step_of_writing_keeps_the_bundle_and_can_be_resumed(tmp_path, monkeypatch):
    old = {"handout/a.py": b"1", "handout/gone/b.py": b"1", "autograder/bundle.json": b"1", "handout.zip": b"1"}
    new = {"handout/a.py": b"2", "autograder/bundle.json": b"2", "handout.zip": b"2"}
    replace = os.replace
    for step in range(len(new) + 2):
        out, calls = tmp_path / str(step), itertools.count()
        output.write(out, old)

        def dying(*paths, calls=calls, step=step):
            if next(calls) == step:
                raise KeyboardInterrupt
            replace(*paths)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(os, "replace", dying)
            output.write(out, new)
        assert (out / "autograder/bundle.json").read_bytes() in (b"1", b"2")
        output.write(out, new)
        left = {path.relative_to(out).as_posix(): path for path in out.rglob("*")}
        assert left.keys() == {*new, output.LEDGER, "handout", "autograder"}
        assert all(left[name].read_bytes() == b"2" for name in new)


def test_a_second_assignment_does_not_take_the_first_ones_folder(generated):
    out = generated("tabular")
    before = (out / "autograder/bundle.json").read_bytes()
    with pytest.raises(Refusal, match="holds tabular, whose bundle and secret would be lost"):
        generate(Course(ROOT), Course(ROOT).assignments["planning"], out)
    assert (out / "autograder/bundle.json").read_bytes() == before


def test_the_public_bundle_and_a_damaged_one_are_refused(generated, tmp_path):
    with pytest.raises(Refusal, match="is the public bundle"):
        bundles.read_private(generated("tabular") / "handout/grading")
    data = (generated("tabular") / "autograder/bundle.json").read_bytes()
    assert bundles.read_private(write(tmp_path, {"bundle.json": data + b"\r\n"})).assignment == "tabular"
    with pytest.raises(Refusal, match="checksum"):
        bundles.read_private(write(tmp_path, {"bundle.json": data.replace(b'"points":25', b'"points":26', 1)}))


def own_course(root, manifest, tables=OWN):
    files = {"reference/tables.py": (ROOT / "reference/agents/tabular/tables.py").read_text() + tables}
    write(root, files | {"assignments/week/assignment.toml": manifest})
    return Course(root), Assignment.read(root / "assignments/week/assignment.toml")


@pytest.mark.parametrize("given", ["", "given = ['unnamed']\n"])
def test_a_marked_solution_reaches_a_handout_only_if_it_is_given(tmp_path, given):
    generate(*own_course(tmp_path, given + "[tasks]\nsarsa_update = 1"), tmp_path / "out")
    everything = "".join(path.read_text() for path in (tmp_path / "out/handout").rglob("*") if path.is_file())
    assert ("123456789 + 987654321" in everything) == bool(given)


def test_training_may_not_depend_on_a_solution_that_nobody_names(tmp_path):
    train = "\n\ndef train(*arguments):\n    unnamed(1)\n"
    agent = (ROOT / "reference/agents/tabular/sarsa.py").read_text() + OWN + train
    write(tmp_path, {"reference/sarsa.py": agent})
    manifest = "[tasks]\nsarsa_update = 1\n[rewards]\nsarsa = {points = 1, threshold = 0}"
    with pytest.raises(Refusal, match=r'add given = \["unnamed"\]'):
        generate(*own_course(tmp_path, manifest, tables=""), tmp_path / "out")


@pytest.mark.parametrize("name", ["extra.toml", "weeks/extra.toml", "assignments/week/extra.toml"])
def test_a_task_that_a_loose_manifest_grades_can_be_brought_forward(tmp_path, name):
    course, _ = own_course(tmp_path, "[tasks]\nsarsa_update = 1")
    assert "hard_update" not in course.graded
    write(tmp_path, {name: "[tasks]\nhard_update = 1"})
    assert Course(tmp_path).graded["hard_update"] == "extra"
