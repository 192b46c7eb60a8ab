"""No shipped handout earns a point on any assignment, or gives away the answer to a written question."""

import ast
import re
from functools import cache

import pytest

from grader.authoring.generating.generation import generate
from grader.authoring.sources.course import Assignment
from grader.formats import bundle as bundles
from grader.handin.files import Gathered, Upload, gather
from grader.judge import Judge
from synthetic import course, write

pytestmark = pytest.mark.slow

NAMES = list(course().assignments)
TELLING = 5  # words in a row


def without_stubs(source):
    """A stub could otherwise outrank, or overwrite, a solution of the same name."""
    tree = ast.parse(source)
    tree.body = [node for node in tree.body if not re.search(r"\w+ is not written yet", ast.unparse(node))]
    return ast.unparse(tree).encode()


@cache
def ways_to_hand_in(handout):
    """Whole; as the scripts that have no stub; and as every module of its bundle, with the stubs cut out."""
    whole = gather(handout)
    scripts = [each for each in whole.uploads if each.path.endswith(".py") and b"NotImplementedError" not in each.data]
    modules = bundles.read_public(handout).modules
    cut = [Upload(f"{name}.py", without_stubs(source)) for name, source in modules.items()]
    return [whole, Gathered(scripts), Gathered(cut)]


@pytest.mark.parametrize("assignment", NAMES)
def test_no_handout_earns_a_point(generated, assignment):
    with Judge(bundles.read_private(generated(assignment) / "autograder")) as judge:
        for name in NAMES:
            for way, handin in enumerate(ways_to_hand_in(generated(name) / "handout")):
                result = judge.grade(handin)
                assert result.score == 0, (name, way)
                assert all(task.written.is_empty for task in result.tasks if task.written), (name, way)
                assert name != assignment or not any(task.is_unplaced for task in result.tasks), way


def test_each_way_would_show_a_solution_that_a_handout_holds(judge, tmp_path):
    manifest = "given = ['sarsa_update']\ninclude = ['sarsa']\n[tasks]\nq_learning_update = 1"
    generate(course(), Assignment.read(write(tmp_path, {"week.toml": manifest}) / "week.toml"), tmp_path / "out")
    for handin in ways_to_hand_in(tmp_path / "out/handout"):
        assert judge({each.path: each.data for each in handin.uploads}).score == 25


def test_no_handout_is_given_a_solution():
    assert not any(each.manifest.given for each in course().assignments.values())


def test_the_agents_exploring_does_not_pass_for_the_parts_of_a_dqn(judge):
    """Even with an adapter for its interface, since its method is another."""
    adapter = """
from types import SimpleNamespace
from dqn_machinery import choose_actions

def epsilon_greedy(q_values, epsilon):
    settings = SimpleNamespace(epsilon_start=epsilon, epsilon_end=epsilon, exploration_steps=1)
    return choose_actions(lambda states: states, q_values, 0, settings)
"""
    files = {f"{name}.py": course().sources()[name] for name in course().closure(["dqn_machinery"])}
    greedy = judge(files | {"mine.py": adapter}, "dqn-parts").tasks[0]
    assert (greedy.id, greedy.score) == ("epsilon_greedy", 0) and "in one call" in greedy.feedback()


def phrases(text):
    words = re.findall(r"[a-z']+", text.lower())
    return {" ".join(words[start : start + TELLING]) for start in range(len(words) - TELLING + 1)}


@pytest.mark.parametrize("name", NAMES)
def test_no_handout_has_a_phrase_of_a_rubric_or_a_model_answer(generated, name):
    handout = generated(name) / "handout"
    texts = [each.data.decode() for each in gather(handout).uploads]
    texts += [each.message for rule in bundles.read_public(handout).rules for each in rule.public.mistakes]
    handed_out = phrases("\n".join(texts))
    for assignment in course().assignments.values():
        for question in assignment.manifest.written.values():
            secrets = [question.answer, *(item.text for item in question.items())]
            assert not (set().union(*map(phrases, secrets)) - phrases(question.prompt)) & handed_out


@pytest.mark.parametrize("name", NAMES)
def test_the_top_of_a_handout_has_what_is_edited_or_imported_and_nothing_else(generated, name):
    handout = generated(name) / "handout"
    bundle = bundles.read_public(handout)
    provided = [path.stem for path in handout.glob("provided/*.py")]
    imported = {each for module in provided for each in course().closure([module]) if each != module}
    needed = course().closure([*bundle.homes.values(), *(world.module for world in bundle.worlds.values()), *imported])
    assert sorted(path.stem for path in handout.glob("*.py")) == needed
    assert {*needed, *provided} == bundle.modules.keys() & course().modules.keys()
