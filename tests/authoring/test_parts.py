"""The library of parts and mistakes, as an instructor and as a hand-in meet it."""

import ast
import doctest
import re
import sys
from dataclasses import dataclass

import pytest

from grader.authoring import Task
from grader.authoring.bundling.assembly import assemble
from grader.authoring.sources.course import Assignment, Course
from grader.authoring.verifying import verification
from grader.formats.manifest import Manifest
from grader.judge.rules import slips
from grader.parts import mistakes, one_step
from grader.parts.mistakes import CATALOGUE, Discount, EpisodeEnd
from support import grade, grade_path, run, task
from synthetic import ROOT, answer, course, write

PUBLIC = ("grader.authoring", "grader.checks")
FOR_PROBES = ("grader.values", "grader.worker.probe", "grader.worker.arguments", "grader.worker.agent")


def test_the_tutorial_names_a_dozen_mistakes_in_under_thirty_lines(tmp_path):
    page = (ROOT / "docs/authoring/courses.md").read_text().partition("## Tutorial")[2].partition("\n## ")[0]
    files = dict(re.findall(r"```(?:python|toml)\n# (\S+)\n(.*?)```", page, re.DOTALL))
    assert sum(text.count("\n") for name, text in files.items() if not name.startswith("reference/")) < 30
    write(tmp_path, files | {"a.toml": "[tasks]\nexpected_sarsa_target = 10"})
    remarks = verification.verify(*verification.assignments(str(tmp_path / "a.toml"))[0], True, print, secrets=2)
    assert [each.text for each in remarks if not each.ok] == []
    assert any("20 known mistakes" in each.text for each in remarks)
    assert f"brings {len({each.mistake for each in one_step.TARGET})} of them" in page


def test_the_manual_lists_the_catalogue():
    page = (ROOT / "docs/authoring/parts.md").read_text()
    assert all(f"`{type(each).__name__}`" in page for each in CATALOGUE.values())
    example = doctest.DocTestParser().get_doctest(page.replace("```", ""), {}, "parts.md", None, 0)
    assert doctest.DocTestRunner().run(example) == (0, 4)


def test_no_id_stands_for_two_mistakes():
    parts = [getattr(mistakes, name) for name in mistakes.__all__ if name != "CATALOGUE"]
    assert sum(len(part.__members__) for part in parts) == len(CATALOGUE)
    assert CATALOGUE.keys().isdisjoint(slip.id for slip in slips._SLIPS)


def test_the_shipped_tasks_take_every_sentence_from_the_catalogue():
    with course().importable():
        for name in course().task_folders:
            declared = course().load(name, "task").task
            is_rule = isinstance(declared, Task)
            named = {(each.id, each.message) for each in declared.mistakes} if is_rule else declared.sentences.items()
            assert all(CATALOGUE[id].sentence == sentence for id, sentence in named), name


def test_no_task_imports_the_engines_insides():
    for path in (ROOT / "assignments").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            modules = [node.module or ""] if isinstance(node, ast.ImportFrom) else []
            modules += [each.name for each in node.names] if isinstance(node, ast.Import) else []
            allowed = PUBLIC + (FOR_PROBES if path.name == "probe.py" else ())
            for module in (each for each in modules if each.startswith("grader")):
                assert module in allowed or module.startswith("grader.parts"), (path, module)


def test_what_a_judge_imports_of_it_needs_no_torch():
    code = "import sys, grader.parts.mistakes, grader.parts.one_step; print('torch' in sys.modules)"
    assert run(sys.executable, "-c", code, cwd=ROOT).stdout.strip() == "False"


def test_a_handout_has_the_catalogue_and_no_formula(generated):
    parts = generated("tabular") / "handout/grading/grader/parts"
    assert [path.name for path in parts.iterdir() if path.is_dir()] == ["mistakes"]


BORROWED = """from grader.parts.formulas.targets import TARGET
future = target(batch.next_states).detach().amax(1)
return TARGET["targets"](batch.rewards, gamma, future, ~batch.terminated)"""


def test_a_hand_in_cannot_import_a_formula(judge, handout):
    source = answer("dqn_target", BORROWED)
    graded = task(judge({"dqn.py": source}, "deep-q"), "dqn_target")
    assert graded.score == 0 and "grader.parts.formulas" in graded.feedback()
    folder = write(handout("deep-q"), {"dqn.py": source})
    assert "parts" in grade("check", "--task", "dqn_target", cwd=folder, code=1).stdout


@dataclass
class Step:
    reward: float
    done: bool


def rule(step, gamma, *, future=10.0):
    return step.reward + gamma * future * (not step.done)


@pytest.mark.parametrize(
    ("replacements", "results"),
    [
        ({"gamma": [0, 1]}, [2, 12]),
        ({"reward": lambda reward: -reward}, [3]),
        ({"gamma": lambda reward: reward, "reward": lambda gamma: gamma}, [20.5]),
        ({"result": lambda result, future: result - future}, [-3]),
    ],
)
def test_a_spelling_replaces_arguments_fields_and_the_result(replacements, results):
    declared = Task({"any": dict}, reference=rule)
    declared.wrong(Discount.GAMMA_IGNORED, **replacements)
    assert [each.function(Step(2, False), 0.5) for each in declared.mistakes] == results


def test_a_group_fits_a_rule_with_other_names():
    declared = Task({"any": dict}, reference=rule)
    declared.include(one_step.TERMINATION, [EpisodeEnd.TERMINATION_INVERTED], rewards="reward", terminated="done")
    results = {each.id: each.function(Step(2, True), 0.5) for each in declared.mistakes}
    assert results == {"termination_ignored": 7, "terminal_reward_dropped": 0}


def test_parts_that_are_not_the_reference_are_reported(tmp_path):
    files = {
        "reference/doubling.py": "def twice(x):\n    # BEGIN SOLUTION\n    return x * 2\n    # END SOLUTION\n",
        "assignments/a/assignment.toml": "[tasks]\ntwice = 1",
        "assignments/a/twice/task.py": "from grader.authoring import Task\n"
        "task = Task({'x is drawn': lambda rng: {'x': rng.normal()}}, draws=3)\ntask.define(result=lambda x: 3 * x)",
    }
    own = Course(write(tmp_path, files))
    remarks = verification.verify(own, own.assignments["a"], True, print, secrets=1)
    assert [each.text for each in remarks if not each.ok] == [
        "twice: its parts do not come to what the reference does, where x is drawn"
    ]


def test_right_values_in_shared_storage_earn_half(judge):
    body = """for leader, follower in zip(online.parameters(), target.parameters()):
    follower.data = leader.data if tau == 1 else follower.data.lerp(leader.data, tau)"""
    graded = task(judge({"a.py": answer("soft_update", body)}, "deep-q"), "soft_update")
    assert (graded.score, graded.mistake) == (5, "storage_shared")


def test_weights_that_are_there_are_not_called_missing(judge):
    body = """for layer in network.modules():
    if isinstance(layer, (nn.Linear, nn.Conv2d)):
        nn.init.constant_(layer.weight, 0.1)"""
    graded = task(judge({"a.py": answer("glorot_init", body)}, "deep-q"), "glorot_init")
    assert graded.score == 0 and "missing" not in graded.feedback()


def test_a_clipped_step_fails_only_the_check_of_the_step(tmp_path):
    source = answer("td_step").replace("loss.backward()", "loss.backward(); nn.utils.clip_grad_norm_(online.table, 3)")
    bundle = assemble(course(), Assignment("one", ROOT, Manifest({"td_step": 10})), "secret")
    [graded] = grade_path(bundle, write(tmp_path, {"td.py": source})).tasks
    failed = {check.title for check in graded.checks if check.status == "failed"}
    assert len(failed) == 1 and "optimiser step" in failed.pop() and "missing" not in graded.feedback()
