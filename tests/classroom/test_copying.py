"""Flags for copying. Every hand-in here is synthetic."""

import ast
import itertools
import random
from datetime import datetime

import pytest

from grader.classroom.facts.history import StoredCode, StoredHistory, StoredResult
from grader.classroom.grading.grade import Grade
from grader.classroom.identity import Person
from grader.classroom.views.copying import finding, flags, likeness
from grader.formats import bundle as bundles
from grader.formats.result import Result, TaskResult
from synthetic import ROOT, course, solved

ESSAY = (
    "Each estimate is the true value plus some noise, and taking the largest picks whichever error happens to be most "
    "positive. The target then inherits that optimism and passes it back to earlier states on every update."
)
STYLES = sorted((ROOT / "assignments/from-scratch/train_dqn/styles").glob("*.py"))


def disguised(source):
    """With other names, another layout, no comments, and a print after every sixth line."""
    tree = ast.parse(source)
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    own = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    for node in names:
        node.id = f"my_{node.id}" if node.id in own else node.id
    lines = ast.unparse(tree).split("\n")
    return "\n".join(f"{line}; print(1)" if at % 6 == 5 and " = " in line else line for at, line in enumerate(lines))


def flagged(autograder, folder, programs):
    """The owners on each side of each flag, for a class with this code."""
    bundle = bundles.read(autograder / "bundle.json")
    tasks = [TaskResult(task, "passed", 0, 0) for task in bundle.points]
    result = Result(assignment=bundle.assignment, score=0, max_score=0, tasks=tasks)
    history = StoredHistory(folder)
    for owner, program in programs.items():
        code = [StoredCode("a", None, program)]
        history.keep(owner, StoredResult(work="", graded=datetime(2027, 1, 1), result=result, code=code))
    grades = [Grade(Person(owner), owner=owner, result=result, result_name=owner) for owner in programs]
    finding.write(folder, grades, history, bundle, autograder)
    return sorted(tuple(side.owners for side in flag.sides) for flag in flags.read(folder).flags)


def test_agents_are_flagged_only_if_one_is_made_from_another(generated, tmp_path):
    autograder = generated("from-scratch") / "autograder"
    starter = (generated("from-scratch") / "handout/dqn_from_scratch.py").read_text()
    honest = {path.stem: f"{starter}\n{path.read_text()}" for path in STYLES}
    idle = {"idle1": starter, "idle2": starter}
    reference = solved("dqn_from_scratch")
    copies = {"copy": disguised(honest[STYLES[0].stem]), "leak": reference, "reworked": disguised(reference)}
    assert flagged(autograder, tmp_path, honest | idle | copies) == sorted(
        [([STYLES[0].stem], ["copy"]), (["leak"], []), (["reworked"], [])]
    )


def test_the_handouts_own_docstring_is_not_marked_as_shared(generated, tmp_path):
    reference = solved("dqn_from_scratch")
    flagged(generated("from-scratch") / "autograder", tmp_path, {"reworked": disguised(reference)})
    marked = "".join(text for text, is_shared in flags.read(tmp_path).flags[0].sides[1].pieces if is_shared)
    function = next(node for node in ast.parse(reference).body if getattr(node, "name", "") == "train_dqn")
    assert len(marked) > 300 and ast.get_docstring(function).split("\n")[0] not in marked


def test_a_short_rule_is_never_flagged_and_a_whole_solution_is(generated, tmp_path):
    modules = [solved(course().homes[task]) for task in course().assignments["tabular"].manifest.tasks]
    programs = {"a": modules[0], "b": modules[0], "all": "\n".join(modules).replace(" + ", "+")}
    assert flagged(generated("tabular") / "autograder", tmp_path, programs) == [(["all"], [])]


def test_what_much_of_the_class_wrote_is_no_copy():
    rng = random.Random(0)
    texts = {str(number): f"{ESSAY} {' '.join(rng.sample(ESSAY.split(), 9))}" for number in range(12)}
    assert list(likeness.matches(texts, [], likeness.PROSE)) == []
    assert len(list(likeness.matches(dict(itertools.islice(texts.items(), 2)), [], likeness.PROSE))) == 1
    assert list(likeness.matches({"a": ESSAY, "b": ESSAY}, [ESSAY], likeness.PROSE)) == []


def test_the_staff_page_shows_alike_answers_side_by_side(course_of_essays, page):
    office = course_of_essays
    office.write(
        {
            "class/b/answers/bias.md": ESSAY,
            "class/c/answers/bias.md": f"<script>alert(1)</script> {ESSAY.replace('largest', 'biggest').upper()}",
            "graded/marks/one.csv": "student,task,points,comment\nb,bias,6,\n",
        }
    )
    office.batch()
    assert office.scores()["b"] == "16" and office.rows()["b"]["note"] == "" and "copy" not in office.page("b")
    page.goto((office.path / "graded/index.html").as_uri())
    summaries = page.locator("#copying summary")
    assert [text.partition(".")[0] for text in summaries.all_inner_texts()] == ["bias: b / c"]
    summaries.locator("strong").first.click()
    left, right = (pre.bounding_box() for pre in page.locator(".pair pre").all()[:2])
    assert left["y"] == pytest.approx(right["y"]) and left["x"] < right["x"]
    assert page.locator(".pair mark").first.inner_text().startswith("Each estimate is the true value")
    assert page.complaints == []
