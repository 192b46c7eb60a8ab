"""Points that are fractions, from their sums to each platform."""

import msgspec
import pytest

from grader.formats import written
from grader.formats.manifest import Manifest
from grader.formats.points import added, shown, tidy
from grader.formats.result import Check, Result, TaskResult, total
from grader.handin.written.signs import Questionnaire, Strength
from grader.judge.checking import Ran
from grader.judge.scoring import scored
from grader.platforms import classroom50, github, gradescope
from grader.reports import terminal


@pytest.mark.parametrize("parts", [2, 3, 7, 10, 49, 300])
def test_equal_parts_add_up_to_a_whole_number(parts):
    for whole in (1, 5, 100):
        for sum_of_parts in (added([tidy(whole / parts)] * parts), tidy(sum([whole / parts] * parts))):
            assert sum_of_parts == whole and type(sum_of_parts) is int


def test_noise_goes_and_the_value_stays():
    assert [tidy(each) for each in (0.1 + 0.2, 1 - 2 / 3, 0.33, 0.12345, -0.5)] == [0.3, 1 / 3, 0.33, 0.12345, -0.5]


def test_people_see_few_decimals_and_no_fraction_looks_whole():
    points = [3, 3.0, 100.0, 0.5, 1 / 3, 2 / 3, 0.125, 2.9996, 0.001]
    assert list(map(shown, points)) == ["3", "3", "100", "0.5", "0.33", "0.67", "0.125", "2.9996", "0.001"]


@pytest.mark.parametrize(("points", "half"), [(5, 2), (5.0, 2), (1, 0), (2.5, 1.25), (1 / 3, 1 / 6)])
def test_only_half_of_whole_points_is_rounded_down(points, half):
    ran = [Ran(Check("values", "passed"), False), Ran(Check("no gradient", "failed"), True)]
    assert repr(scored("f", points, ran).score) == repr(half)


def test_a_manifest_takes_fractions_and_dotted_questions():
    table = {"tasks": {"f": 0.5, "g": 2.0}, "written": {"q1.2": {"prompt": "Why?", "points": 1.5}}}
    manifest = msgspec.convert(table, Manifest)
    assert repr([*manifest.tasks.values(), manifest.written["q1.2"].points]) == "[0.5, 2, 1.5]"


def test_each_platform_gets_a_part_of_a_failed_tasks_points(capsys):
    tasks = [TaskResult("Agent.update", "failed", 1 / 3, 1), TaskResult("cell-93f2", "passed", 0.5, 0.5)]
    result = Result(assignment="a", score=total(tasks), max_score=1.5, tasks=tasks)
    terminal.show(result)
    for text in (capsys.readouterr().out, github.summary(result)):
        assert "0.33/1" in text and "0.83/1.5." in text and "333" not in text
    record = gradescope.results(result)
    assert [record["score"], *(test["score"] for test in record["tests"])] == [5 / 6, 1 / 3, 0.5]
    assert gradescope.results(result, 10)["score"] == 0.75
    record = classroom50.record(result, {}, in_hundredths=True)
    pairs = [(each["score"], each["max-score"]) for each in [record, *record["tests"]]]
    assert repr(pairs) == "[(83, 150), (33, 100), (50, 50)]"


def test_a_question_is_known_by_its_heading_whatever_its_id_and_points():
    ids = ["q1.2", "q12", "1.3", "cell-93f2"]
    questionnaire = Questionnaire(dict.fromkeys(ids, "Why?"))
    for question in ids:
        heading = written.heading(question, 1 / 3, "Why?")
        assert heading.startswith(f"## {question} (0.33 points)\n") and written.question_in(heading) == question
        sign = questionnaire.titled(heading.partition("\n")[0])
        assert (sign.question, sign.strength) == (question, Strength.HEADING)
        assert written.PLACEHOLDER.fullmatch(written.placeholder(question))["id"] == question
