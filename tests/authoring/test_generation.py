import shutil
from pathlib import Path

import pytest

from grader.authoring.generating.generation import generate
from grader.authoring.sources import markers
from grader.authoring.sources.course import Assignment, Course
from grader.errors import Refusal
from grader.formats import bundle as bundles
from support import grade
from synthetic import ROOT, course, definition, write

pytestmark = pytest.mark.slow

MARKED = 'def f(x):\n    """Doc. # BEGIN SOLUTION"""\n    {}\n    return x + 1\n    {}\n'


def from_manifest(folder, text, name="mine.toml"):
    assignment = Assignment.read(write(folder, {name: text}) / name)
    return generate(Course(folder), assignment, folder / "out")


@pytest.mark.parametrize("hashes", ["#", "###"])
def test_a_stub_keeps_its_signature_and_docstring_and_raises(hashes):
    source = MARKED.format(f"{hashes} BEGIN SOLUTION", f"{hashes} END SOLUTION")
    stub = markers.stubbed(source, markers.find_blocks(source, Path("a.py")))
    assert (
        stub == 'def f(x):\n    """Doc. # BEGIN SOLUTION"""\n    raise NotImplementedError("f is not written yet.")\n'
    )


@pytest.mark.parametrize(
    ("begin", "end", "said"),
    [
        ("# BEGIN SOLUTION", "", "line 3: BEGIN SOLUTION has no END"),
        ("# BEGNI SOLUTION", "# END SOLUTION", "line 5: END SOLUTION has no BEGIN"),
        ("# BEGIN SOLUTION", "# BEGIN SOLUTION", "line 5: BEGIN SOLUTION, but the one on line 3"),
        ("# begin solution", "# end solution", "line 3: write this marker as"),
        ("y = 1  # BEGIN SOLUTION", "# END SOLUTION", "alone on its line"),
        ("# BEGIN SOLUTION", "\ny = 2\n# END SOLUTION", "inside one function"),
        ("(", "", "line 3"),
    ],
)
def test_a_bad_marker_names_its_file_and_cause(begin, end, said):
    with pytest.raises(Refusal, match=f"a.py, .*{said.removeprefix('line ')}"):
        markers.find_blocks(MARKED.format(begin, end), Path("a.py"))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[tasks\n", "line 1"),
        ("", "needs at least one task"),
        ("titel = 'x'\n[tasks]\nsarsa_update = 1", "unknown field `titel`"),
        ("[tasks]\nsarsa_updat = 1", "Did you mean sarsa_update"),
        ("[tasks]\nsarsa_update = nan", "points of sarsa_update must be a number from 0"),
        ("[tasks]\nsarsa_update = -1", "not -1"),
        ("due = 2027-01-01T10:00:00\n[tasks]\nsarsa_update = 1", "needs a time zone"),
        ("given = ['sarsa_update']\n[tasks]\nsarsa_update = 1", "both `tasks` and `given`"),
        ("[tasks]\nsarsa_update = 1\n[rewards]\nnobody = {points = 1, threshold = 0}", "no agent named 'nobody'"),
        ("[tasks]\nsarsa_update = 1\n[rewards]\narticle = {points = 1, threshold = 0}", "no agent named 'article'"),
        ("[tasks]\nsarsa_update = 1\n[rewards]\nsarsa = {points = 1, threshold = nan}", "threshold"),
        ("format = 2\nnews = 1", "Upgrade rlgrade"),
    ],
)
def test_a_bad_manifest_names_its_file_and_cause(tmp_path, text, said):
    with pytest.raises(Refusal, match="mine.toml") as refusal:
        from_manifest(tmp_path, text)
    assert said in str(refusal.value) and not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf_8", "utf_8_sig", "utf_16", "cp1252"])
def test_a_manifest_as_windows_saves_it(tmp_path, encoding):
    text = 'title = "Señales"\r\n[tasks]\r\nsarsa_update = 7\r\n'
    assert from_manifest(tmp_path, text.encode(encoding)).points == {"sarsa_update": 7}
    assert (tmp_path / "out/handout/README.md").read_text().startswith("# Señales")


@pytest.mark.parametrize("name", course().assignments)
def test_a_handout_holds_nothing_private(generated, name):
    handout, private = generated(name) / "handout", bundles.read(generated(name) / "autograder/bundle.json")
    public = bundles.read(handout / bundles.IN_HANDOUT)
    assert public.secret != private.secret and not public.solutions and not any(rule.hidden for rule in public.rules)
    assert all(rule.hidden.cases != rule.public.cases for rule in private.rules if rule.hidden)
    everything = "".join(path.read_text() for path in handout.rglob("*") if path.is_file())
    assert "SOLUTION" not in everything and "task.wrong(" not in everything
    for task in course().homes:
        if task != "tuned_settings":
            assert max(definition(task).split('"""')[-1].split("\n"), key=len).strip() not in everything


def test_another_assignments_task_comes_as_a_stub_for_no_points_unless_given(tmp_path):
    text = "[tasks]\nq_learning_update = 5\n[rewards]\nsarsa = {points = 1, threshold = 0}"
    assert from_manifest(tmp_path / "a", text).points == {"sarsa_update": 0, "q_learning_update": 5, "reward_sarsa": 1}
    assert "NotImplementedError" in (tmp_path / "a/out/handout/sarsa.py").read_text()
    assert "sarsa_update" not in from_manifest(tmp_path / "b", f"given = ['sarsa_update']\n{text}").points
    assert grade("check", tmp_path / "b/out/handout", "--task", "reward_sarsa")


@pytest.mark.parametrize("given", [[], ["td_step"]])
def test_an_agent_of_ones_own_may_use_the_parts_of_a_dqn(tmp_path, given):
    agent = "from exploration import explore\nfrom td import td_step\nfrom dqn import SETTINGS, build\n"
    write(tmp_path, {"assignments/README.md": "", "reference/mine.py": agent + "def train(*_): explore(), td_step()"})
    manifest = f"given = {[*given, 'glorot_init', 'epsilon_greedy']}\n[tasks]\nepsilon_schedule = 5\n"
    write(tmp_path, {"course.toml": "agents = ['mine']"})
    bundle = from_manifest(tmp_path, manifest + "[rewards]\nmine = {points = 1, threshold = 0}")
    assert {*bundle.rewards[0].needs, *given} == {"epsilon_schedule", "td_step"}
    assert (tmp_path / "out/handout/exploration.py").read_text().count("NotImplementedError") == 1
    assert ("NotImplementedError" in (tmp_path / "out/handout/td.py").read_text()) != bool(given)


@pytest.mark.parametrize("where", ["assignments/a/handout.md", "reference/tables.py"])
def test_generation_fails_if_a_solution_would_leak(tmp_path, where):
    line = "future=0.0 if transition.terminated else q[transition.next_state,  next_action]"
    scaffolding = (ROOT / "reference/agents/tabular/tables.py").read_text()
    write(tmp_path, {"reference/README.md": "", where: f'{scaffolding}\n"""{line}"""'})
    with pytest.raises(Refusal, match="give away the solution of sarsa_update"):
        from_manifest(tmp_path / "assignments/a", "[tasks]\nsarsa_update = 1", "assignment.toml")


def test_generating_again_keeps_the_secret_and_never_overwrites_work(tmp_path):
    text = "[tasks]\nsarsa_update = {}"
    first, second = (from_manifest(tmp_path, text.format(points)) for points in (1, 2))
    assert (second.secret, second.points) == (first.secret, {"sarsa_update": 2})
    assert from_manifest(tmp_path / "elsewhere", text.format(1)).secret != first.secret
    for name in ("handout/sarsa.py", "handout/notes.txt", "autograder/bundle.json", "handout.zip"):
        copy = shutil.copytree(tmp_path / "out", tmp_path / "copy/out")
        write(copy, {name: "mine"})
        with pytest.raises(Refusal, match="somebody's work"):
            from_manifest(tmp_path / "copy", text.format(3))
        assert (copy / name).read_text() == "mine"
        shutil.rmtree(copy)


def test_list_shows_the_course():
    shown = grade("list").stdout
    assert all(name in shown for name in [*course().in_order, *course().homes, "reward_deep_sarsa"])
