"""An assignment is corrected after its release."""

import itertools
import json
import os
import shutil
from pathlib import Path

import nbformat
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from grader.authoring.generating.generation import generate
from grader.authoring.sources.course import Assignment, Course
from grader.cli import main
from grader.formats import bundle as bundles
from grader.formats import written
from grader.formats.release import STAMP, ReleasedCell
from grader.student import merging
from synthetic import ROOT, write

pytestmark = pytest.mark.slow

MANIFEST = "name = 'week'\n[tasks]\nsarsa_update = 10\nq_learning_update = 10\n"
STUB = '    raise NotImplementedError("sarsa_update is not written yet.")'
MINE = "    mine = 1  # ñ\n    return mine"
CORRECTION = "CORRECTED. "


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    """The first handout, and the output folder after a docstring and some scaffolding have been corrected."""
    root = write(tmp_path_factory.mktemp("course"), {"week.toml": MANIFEST, "assignments/README.md": ""})
    (root / "reference").mkdir()
    assignment = Assignment.read(root / "week.toml")
    generate(Course(root), assignment, root / "out")
    shutil.copytree(root / "out/handout", root / "first")
    before, _, after = (ROOT / "reference/agents/tabular/sarsa.py").read_text().partition("def sarsa_update")
    corrected = before + "def sarsa_update" + after.replace('"""', f'"""{CORRECTION}', 1)
    tables = (ROOT / "reference/agents/tabular/tables.py").read_text() + "\nFIXED = True\n"
    write(root, {"reference/sarsa.py": corrected, "reference/tables.py": tables})
    generate(Course(root), assignment, root / "out")
    return root / "first", root / "out"


@pytest.fixture
def mine(releases, tmp_path):
    """The first handout, with work in a script and in a renamed notebook."""
    folder = shutil.copytree(releases[0], tmp_path / "mine")
    script = "import os\n" + (folder / "sarsa.py").read_text().replace(STUB, MINE)
    notebook = nbformat.read(folder / "week.ipynb", 4)
    for cell in notebook.cells:
        cell.source = cell.source.replace(STUB, MINE)
    notebook.cells.insert(3, nbformat.v4.new_code_cell("2", outputs=[nbformat.v4.new_output("stream", text="kept")]))
    (folder / "week.ipynb").unlink()
    return write(
        folder, {"sarsa.py": script.replace("\n", "\r\n"), "my copy.ipynb": json.dumps(notebook), "a.txt": "a"}
    )


def update(source, folder, *options, code=0):
    done = CliRunner().invoke(main, ["update", str(source), str(folder), *options], catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done.output


def everything(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("form", ["handout.zip", "handout"])
def test_an_update_brings_the_correction_and_keeps_the_work(releases, mine, form):
    before = (mine / "sarsa.py").read_bytes()
    assert "read their docstrings again: sarsa_update\n" in update(releases[1] / form, mine)
    new = bundles.read_public(releases[1] / "handout")
    assert bundles.read_public(mine).release == new.release != bundles.read_public(releases[0]).release
    assert (mine / "sarsa.py").read_text() == "import os\n" + new.modules["sarsa"].replace(STUB, MINE)
    assert "FIXED" in (mine / "tables.py").read_text() and (mine / "a.txt").read_text() == "a"
    assert (mine / ".before-update/1/sarsa.py").read_bytes() == before

    notebook = nbformat.read(mine / "my copy.ipynb", 4)
    nbformat.validate(notebook)
    assert notebook.cells.pop(3).outputs[0].text == "kept"
    fresh = nbformat.read(releases[1] / "handout/week.ipynb", 4)
    assert [cell.source for cell in notebook.cells] == [cell.source.replace(STUB, MINE) for cell in fresh.cells]
    assert "already release" in update(releases[1] / form, mine)


def test_where_both_changed_a_line_the_students_stays_and_the_other_is_shown(releases, mine):
    before, _, after = (mine / "sarsa.py").read_text().partition("def sarsa_update")
    write(mine, {"sarsa.py": before + "def sarsa_update" + after.replace('"""', '"""My note. ', 1)})
    assert CORRECTION in update(releases[1] / "handout.zip", mine)
    assert "My note" in (mine / "sarsa.py").read_text() and MINE in (mine / "sarsa.py").read_text()


def test_a_handout_from_before_there_were_releases(releases, mine):
    (mine / "grading/release.json").unlink()
    notebook = (mine / "my copy.ipynb").read_text()
    unstamped = notebook.replace("\\n\\n" + STAMP.search(notebook)[0], "")
    write(mine, {"my copy.ipynb": unstamped, "grading/grader/gone.py": ""})
    update(releases[1] / "handout.zip", mine)
    assert not (mine / "grading/grader/gone.py").exists()
    assert STAMP.findall((mine / "my copy.ipynb").read_text()) == [bundles.read_public(mine).release]
    for name in ("sarsa.py", "my copy.ipynb"):
        text = (mine / name).read_text()
        assert text.count(CORRECTION) == text.count("mine = 1") == 1


def test_what_cannot_be_updated_changes_nothing(releases, mine, generated, tmp_path):
    edited = write(shutil.copytree(releases[1] / "handout", tmp_path / "edited"), {"tables.py": ""})
    write(mine, {"broken.ipynb": '{"cells": ["def sarsa_update'})
    before = everything(mine)
    for source, said in [
        (generated("tabular") / "handout.zip", "is the handout of tabular"),
        (mine / "a.txt", "not a folder or a whole zip"),
        (edited, "tables.py in"),
        (releases[1] / "handout.zip", "broken.ipynb is damaged"),
    ]:
        assert said in update(source, mine, code=2)
    assert everything(mine) == before


def released(root, manifest, copy_to, out="out"):
    write(root, {"week.toml": f"name = 'week'\n{manifest}"})
    generate(Course(root), Assignment.read(root / "week.toml"), root / out)
    return shutil.copytree(root / out / "handout", root / copy_to)


def asking(**prompts):
    return "".join(f"[written.{name}]\npoints = 1\nprompt = {json.dumps(text)}\n" for name, text in prompts.items())


@pytest.fixture(scope="module")
def essays(tmp_path_factory):
    """Three releases of an assignment with written questions alone. Each adds a line to the first question."""
    root = tmp_path_factory.mktemp("essays")
    manifests = [asking(why="Why?"), asking(why="Why?\nBe brief.", how="How?")]
    manifests.append(asking(why="Why?\nBe brief.\nBe kind.", how="How?"))
    return [released(root, manifest, str(number)) for number, manifest in enumerate(manifests)]


@pytest.fixture
def essay(essays, tmp_path):
    """The first release, with a note just where the second adds its line."""
    folder = shutil.copytree(essays[0], tmp_path / "essay")
    notebook = nbformat.read(folder / "week.ipynb", 4)
    for cell in notebook.cells:
        cell.source = cell.source.replace("Why?", "Why?\nMy note.").replace(written.placeholder("why"), "Because.")
    text = (folder / "answers/why.md").read_text().replace("Why?", "Why?\nMy note.") + "Because."
    return write(
        folder, {"answers/why.md": text, "week.ipynb": json.dumps(notebook), "copy.ipynb": json.dumps(notebook)}
    )


def visible(folder):
    """What the student sees, less the random ids of new cells."""
    files = {path.relative_to(folder).as_posix(): data for path, data in everything(folder).items()}
    return {
        name: list(map(merging.cell_of, json.loads(data)["cells"])) if name.endswith(".ipynb") else data
        for name, data in files.items()
        if not name.startswith(".before-update/")
    }


def test_the_notebook_of_a_written_assignment_is_updated(essays, essay):
    other = write(essay, {"other.ipynb": '{"cells": []}'}) / "other.ipynb"
    update(essays[1], essay)
    for name in ("week.ipynb", "copy.ipynb", "answers/why.md"):
        text = (essay / name).read_text()
        assert [text.count(words) for words in ("Be brief.", "My note.", "Because.")] == [1, 1, 1]
    assert "How?" in (essay / "copy.ipynb").read_text() and other.read_text() == '{"cells": []}'


@pytest.mark.parametrize("then", [1, 2], ids=["the same release", "a later one"])
def test_an_update_that_is_killed_at_any_write_can_be_run_again(essays, essay, tmp_path, monkeypatch, then):
    def add_a_line(folder):
        write(folder, {"answers/why.md": (folder / "answers/why.md").read_text() + "\nAnd more."})

    def killed_at(step, folder):
        calls = itertools.count()

        def dying(function):
            def call(*arguments, **options):
                if next(calls) == step:
                    raise KeyboardInterrupt
                return function(*arguments, **options)

            return call

        with monkeypatch.context() as patch:
            for owner, name in [(os, "replace"), (Path, "unlink"), (shutil, "rmtree")]:
                patch.setattr(owner, name, dying(getattr(owner, name)))
            return "Aborted" in CliRunner().invoke(main, ["update", str(essays[1]), str(folder)]).output

    smooth = shutil.copytree(essay, tmp_path / "smooth")
    add_a_line(smooth)
    update(essays[then], smooth)
    for step in itertools.count():
        folder = shutil.copytree(essay, tmp_path / str(step), copy_function=os.link)
        if not killed_at(step, folder):
            break
        add_a_line(folder)
        update(essays[then], folder)
        assert visible(folder) == visible(smooth), step
    assert step > 15


def test_an_older_release_is_refused_unless_it_is_asked_for(essays, essay, tmp_path):
    update(essays[2], essay)
    before = everything(essay)
    for older in essays[:2]:
        assert "older than this handout" in update(older, essay, code=2)
    assert everything(essay) == before
    assert "Went back" in update(essays[0], essay, "--allow-older")
    text = (essay / "answers/why.md").read_text()
    assert "Be brief" not in text and "My note." in text and "Because." in text
    assert "Updated" in update(essays[2], essay)


def test_a_correction_that_is_undone_is_a_later_release(tmp_path):
    first, second, undone = (released(tmp_path, asking(why=text), str(n)) for n, text in enumerate(["A?", "B?", "A?"]))
    folder = shutil.copytree(second, tmp_path / "mine")
    update(first, folder, code=2)
    assert "Updated" in update(undone, folder)
    update(second, folder, code=2)


def test_releases_from_different_folders_are_ordered_by_the_students_own_updates(essays, essay, tmp_path):
    unrelated = released(tmp_path, asking(why="Why not?"), "unrelated")
    assert "Neither release says" in update(unrelated, essay)
    assert "older than this handout" in update(essays[0], essay, code=2)


def test_a_file_of_the_students_stays_or_else_is_saved_and_named(essays, essay):
    edited = (essay / "grading/checks/conftest.py").read_text() + "# Mine."
    write(essay, {"answers/how.md": "Like so.", "grading/checks/conftest.py": edited})
    assert "Your grading/checks/conftest.py cannot be merged" in update(essays[1], essay)
    assert (essay / ".before-update/1/grading/checks/conftest.py").read_text() == edited
    assert (essay / "answers/how.md").read_text() == "Like so."


@pytest.mark.parametrize("encoding", ["gbk", "cp1251", "utf_8_sig", "utf_16"])
def test_a_comment_stays_readable_in_any_encoding(releases, mine, encoding):
    write(mine, {"sarsa.py": f"# Заметка\n{releases[0].joinpath('sarsa.py').read_text()}".encode(encoding)})
    update(releases[1] / "handout.zip", mine)
    text = (mine / "sarsa.py").read_text("utf_8" if "utf" in encoding else encoding)
    assert text.startswith("# Заметка\n") and CORRECTION in text


def test_spaces_at_the_ends_of_lines_hold_no_correction_back():
    assert merging.merge_text("a\nb", "a\nc", "mine  \na  \nb  ") == ("mine  \na\nc", [])


LINES = st.lists(st.sampled_from(["a", "b", "c", "d", ""]), max_size=8)


@given(LINES, LINES, LINES, st.lists(st.integers(0, 8), max_size=3))
def test_a_merge_keeps_every_line_that_the_student_wrote_once(old, new, own, places):
    for number, place in enumerate(places):
        own.insert(place, f"mine{number}")
    merged = merging.merge_text(*("\n".join(lines) for lines in (old, new, own))).text.split("\n")
    assert [line for line in merged if "mine" in line] == [line for line in own if "mine" in line]


def test_a_new_cell_is_added_and_a_removed_one_stays_if_it_was_edited():
    a, b, c, d = (ReleasedCell("code", f"def {name}():\n    pass") for name in "abcd")
    own = [{"cell_type": "code", "source": text} for text in (a.text, "def c():\n    return 1", d.text)]
    merging.merge_cells([a, c, d], [a, b], own)
    assert ["".join(cell["source"]) for cell in own] == [a.text, "def c():\n    return 1", b.text]


def test_a_new_question_and_a_corrected_one_leave_each_answer_under_its_own():
    def question(name, points, prompt):
        return [
            ReleasedCell("markdown", written.heading(name, points, prompt)),
            ReleasedCell("markdown", written.placeholder(name)),
        ]

    end = ReleasedCell("markdown", written.END)
    old = [*question("a", 1, "Why?"), *question("c", 1, "Why?"), end]
    new = [*question("a", 2, "How?"), *question("b", 1, "Why?"), *question("c", 1, "Why?"), end]
    own = [{"cell_type": cell.kind, "source": cell.text} for cell in old]
    own[1]["source"] = "My answer to a."
    merging.merge_cells(old, new, own)
    new[1] = ReleasedCell("markdown", "My answer to a.")
    assert list(map(merging.cell_of, own)) == new


def test_work_from_another_release_is_told_so(generated, judge):
    script = (generated("tabular") / "handout/sarsa.py").read_text().replace(STUB, MINE)
    current = judge({"sarsa.py": script})
    assert current.release == current.handout_release == STAMP.search(script)[1] and not current.warnings
    old = judge({"sarsa.py": script.replace(current.release, "0123abcd")})
    assert old.handout_release == "0123abcd" and "grade update" in old.warnings[0]
    assert "in sarsa.py" in old.warnings[0] and "may be another assignment's" in old.warnings[0]
    assert "This work began" not in old.warnings[0]


@pytest.mark.parametrize("keeps_log", [True, False])
def test_a_task_is_removed_and_comes_back_corrected(releases, mine, tmp_path, keeps_log):
    root = write(tmp_path / "course", {"assignments/README.md": ""})
    (root / "reference").mkdir()
    said = update(released(root, "[tasks]\nq_learning_update = 10\n", "without"), mine)
    assert "removed, and earn no points now: sarsa_update" in said and "sarsa.py is no longer part" in said
    if not keeps_log:  # as after an update by rlgrade 0.2.0
        (mine / ".before-update/log.json").unlink()
    said = update(releases[1] / "handout.zip", mine)
    assert "were removed" not in said and ("Your sarsa.py is from an earlier release" in said) != keeps_log
    for name in ("sarsa.py", "my copy.ipynb"):
        text = (mine / name).read_text()
        assert text.count("mine = 1") == 1 and text.count(CORRECTION) == keeps_log
