"""A course of one's own, laid over the shipped one."""

import importlib
import json

import numpy as np
import pytest

from grader.authoring.bundling import data_and_packages
from grader.authoring.bundling.assembly import assemble
from grader.authoring.records.recorder import Recorder
from grader.authoring.sources.course import Assignment, Course
from grader.authoring.verifying import review
from grader.errors import Refusal
from grader.formats.manifest import Manifest
from grader.judge.rules.agreement import agree
from grader.platforms import installable_kit
from synthetic import write

HEADER = "import numpy as np\nfrom grader.authoring import *\n"
TASK = HEADER + 'task = Task(strata={"x is drawn": lambda rng: {"x": rng.normal()}}, draws=3)'


def solution(name, body="return 2 * x", parameters="x"):
    return f"import numpy as np\ndef {name}({parameters}):\n    # BEGIN SOLUTION\n    {body}\n    # END SOLUTION\n"


def course_of(folder, files, tasks=("f",), manifest=""):
    text = manifest + "\n[tasks]\n" + "".join(f"{name} = 1\n" for name in tasks)
    return Course(write(folder, {"reference/README.md": "", "assignments/a/assignment.toml": text} | files))


def bundle_of(course):
    return assemble(course, course.assignments["a"], "secret")


def with_f(folder, task=TASK, source=None, files=None, manifest=""):
    own = {"reference/mine.py": source or solution("f"), "assignments/a/f/task.py": task}
    return course_of(folder, own | (files or {}), manifest=manifest)


@pytest.mark.parametrize("module", ["mine", "planning"])
@pytest.mark.parametrize("name", ["value_iteration", "glorot_init"])
def test_a_task_may_have_a_shipped_tasks_name_and_takes_nothing_of_it(tmp_path, module, name):
    course = course_of(
        tmp_path, {f"reference/{module}.py": solution(name), f"assignments/a/{name}/task.py": TASK}, [name]
    )
    rule = bundle_of(course).rule(name)
    assert (rule.module, rule.probe, course.task_text(name, "lesson.md")) == (module, "grader.worker.probe", "")


@pytest.mark.parametrize("encoding", ["utf_8_sig", "utf_16", "cp1252"])
def test_a_course_as_windows_saves_it(tmp_path, encoding):
    source, task = (f"# 6×6\n{text}".replace("\n", "\r\n").encode(encoding) for text in (solution("f"), TASK))
    assert bundle_of(with_f(tmp_path, task, source)).modules["mine"].startswith("# 6×6\nimport")


def test_such_a_task_needs_cases_of_its_own(tmp_path):
    with pytest.raises(Refusal, match="value_iteration has no cases"):
        bundle_of(course_of(tmp_path, {"reference/mine.py": solution("value_iteration")}, ["value_iteration"]))


def test_one_handout_cannot_hold_two_functions_of_one_name(tmp_path):
    course = course_of(tmp_path, {"reference/mine.py": solution("value_iteration")}, ["policy_evaluation"])
    with pytest.raises(Refusal, match="needs the shipped planning.py.*Rename the one in .*mine.py"):
        bundle_of(course)


def test_helper_modules_of_one_name_stay_apart(tmp_path):
    files = {"reference/mine.py": solution("f") + solution("g")}
    for folder, name, size in [("a", "f", 2), ("b", "g", 5)]:
        files[f"assignments/{folder}/planning_cases.py"] = f"DRAWS = {size}"
        files[f"assignments/{folder}/{name}/task.py"] = "from planning_cases import DRAWS\n" + TASK.replace(
            "=3", "=DRAWS"
        )
    course = course_of(tmp_path, files)
    with course.importable():
        assert [course.task(name).draws for name in ("f", "g", "value_iteration", "f")] == [2, 5, 6, 2]


def test_a_module_of_the_course_does_not_outlive_its_use_or_hide_a_library(tmp_path):
    filelock = importlib.import_module("filelock")
    with course_of(tmp_path, {"reference/filelock.py": "OWN = 1"}).importable():
        assert importlib.import_module("filelock").OWN == 1
    assert importlib.import_module("filelock") is filelock
    with pytest.raises(Refusal, match="would hide the library random"):
        bundle_of(course_of(tmp_path, {"reference/random.py": ""}))


def test_a_lone_lesson_replaces_the_shipped_one_and_a_misplaced_one_is_found(tmp_path):
    files = {"assignments/a/sarsa_update/lesson.md": "Mine.", "assignments/a/sarsa_updat/lesson.md": "Lost."}
    course = course_of(tmp_path, files, ["sarsa_update"])
    assert course.task_text("sarsa_update", "lesson.md") == "Mine."
    assert [path.parent.name for path in course.stray_files()] == ["sarsa_updat"]


def test_a_manifest_and_a_handout_text_are_replaced_separately(tmp_path):
    files = {
        "assignments/tabular/assignment.toml": "[tasks]\nsarsa_update = 3",
        "assignments/deep-q/handout.md": "Mine.",
        "assignments/planning/assignment.toml": "[tasks]\nf = 3",
    }
    course = with_f(tmp_path, files=files)
    texts = [course.handout_text(course.assignments[name]) for name in ("tabular", "deep-q", "planning")]
    assert "table of action values" in texts[0] and texts[1:] == ["Mine.", ""]


@pytest.mark.parametrize(
    ("packages", "imported"),
    [('["PyYAML>=5"]', "yaml"), ('{ "PyYAML>=5" = "yaml" }', "yaml"), ('["not-installed"]', "not_installed")],
)
def test_a_package_is_installed_by_one_name_and_imported_by_another(tmp_path, packages, imported):
    bundle = bundle_of(with_f(tmp_path, manifest=f"packages = {packages}"))
    assert bundle.packages[-1] == imported
    assert json.dumps(packages.split('"')[1]) in installable_kit.files(bundle)["pyproject.toml"].decode()


def test_a_package_that_students_would_lack_is_found(tmp_path):
    course = with_f(tmp_path, source="import yaml\n" + solution("f"))
    assert ["imports yaml" in text for text in data_and_packages.missing_packages(course, bundle_of(course))] == [True]
    assert data_and_packages.import_names(Manifest({"f": 1})) == []


def test_data_goes_out_only_if_it_is_named_or_included(tmp_path):
    files = {f"reference/{name}": "1" for name in ["map.txt", "old_map.txt", "levels/1.txt", "answers.csv"]}
    course = with_f(tmp_path, source=solution("f") + "# See map.txt.", files=files, manifest='include = ["levels"]')
    assert sorted(bundle_of(course).data) == ["levels/1.txt", "map.txt"]


PROBE = "from grader.worker.probe import plain\ndef probe(function, case, changes): return {}"
METHOD = "class A:\n    def f(self):\n        # BEGIN SOLUTION\n        return 1\n        # END SOLUTION\n"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"files": {"assignments/a/f/probe.py": PROBE}}, "checks.py is missing. The probe reports nothing"),
        ({"files": {"assignments/a/f/probe.py": PROBE.format("{'own': plain(1)}")}}, "The probe reports own"),
        ({"files": {"assignments/a/f/probe.py": PROBE.format("{'own': 1.5}")}}, "a probe returns a dict whose"),
        ({"files": {"assignments/a/f/checks.py": "def test_x(): pass"}}, "no test takes the argument `answer`"),
        ({"source": solution("f", "return np.random.rand()")}, "different answers to one input"),
        ({"source": solution("f", "print(x)")}, "returns nothing to compare"),
        ({"source": solution("f", "return lambda: x")}, "returns a function, which cannot be compared"),
        ({"source": METHOD}, "f is a method. Its task is the class, so name it A"),
        ({"source": solution("f", "return x.mean()"), "task": TASK.replace("rng.normal()", "[1]")}, "x as a list"),
        ({"task": TASK.replace("rng.normal()", "len")}, "a case cannot hold a builtin_function"),
        ({"task": TASK.replace('{"x": rng.normal()}', "[]")}, "A stratum's function returns one case"),
        ({"task": TASK.replace("draws=3", "changes=['y']")}, "no argument named 'y'"),
        ({"task": TASK.replace("draws=3", "returns=['a', 'b']")}, "does not return (a, b)"),
        ({"task": TASK.replace("draws=3", "any_of=lambda x: [[True]]")}, "must give bools of shape [choices]"),
        ({"task": TASK.replace("draws=3", "forbid=['numpy.linalg.slove']")}, "slove cannot be found"),
        ({"task": TASK.replace("draws=3", "forbid=['numpy.exp']")}, "cannot be watched"),
        ({"task": TASK.replace("draws=3", "forbid='scipy'")}, 'write forbid=["scipy"]'),
    ],
)
def test_an_authors_slip_is_refused_with_its_cause(tmp_path, options, said):
    with pytest.raises(Refusal) as refusal:
        bundle_of(with_f(tmp_path, **options))
    assert said in str(refusal.value)


@pytest.mark.parametrize(
    ("drawn", "said"),
    [("rng.normal()", []), ("1.5", ["ignore `rng`"]), ("np.random.normal()", ["other than `rng`"])],
)
def test_cases_must_depend_on_rng_alone(tmp_path, drawn, said):
    course = with_f(tmp_path, TASK.replace("rng.normal()", drawn))
    with course.importable():
        faults = list(review.faults_of_cases(Recorder(course, "f")))
    assert len(faults) == len(said) and all(words in fault for words, fault in zip(said, faults, strict=True))


@pytest.mark.parametrize(
    ("mark", "aspect", "faults"),
    [("", "biases", 0), ("@side_condition\n", "kept", 0), ("@side_condition\n", "biases", 1), ("", "gradient", 1)],
)
def test_partial_credit_must_follow_the_one_rule(mark, aspect, faults):
    assert len(list(review.faults_of_checks(f"{mark}def test_it(answer): answer.matches({aspect!r})"))) == faults


def test_rounding_is_allowed_for_where_large_inputs_cancel_and_no_further(tmp_path):
    draw = '{"x": np.float32([(big := rng.uniform(1e4, 2e4)), -0.9 * big + rng.normal()])}'
    source = solution("f", "return np.float32(0.9) * x[0] + x[1]")
    course = with_f(tmp_path, TASK.replace('{"x": rng.normal()}', draw).replace("=3", "=200"), source)
    with course.importable():
        recorder = Recorder(course, "f")
        records = recorder.suite("secret").records

    def agreeing(function, with_leeway):
        return [
            agree(
                each.expected["result"],
                recorder.observe(function, each, 0)["result"],
                with_leeway * each.leeways["result"],
            )
            for each in records
        ]

    def in_float64(x):
        return 0.9 * np.float64(x[0]) + np.float64(x[1])

    assert all(agreeing(in_float64, True)) and not all(agreeing(in_float64, False))
    assert not any(agreeing(lambda x: in_float64(x) + 0.2, True))


def test_a_chapter_is_no_part_of_a_name_and_any_other_folder_is_a_package(tmp_path):
    files = {
        "course.toml": "chapters = ['week/one']",
        "reference/week/one/rates.py": "RATE = 'rates.txt'",
        "reference/week/one/rates.txt": "2",
        "reference/worlds/maze.py": "",
    }
    bundle = bundle_of(with_f(tmp_path, source="import rates, worlds.maze\n" + solution("f"), files=files))
    assert sorted(bundle.modules) == ["mine", "rates", "worlds.maze"] and bundle.data == {"rates.txt": b"2"}


@pytest.mark.parametrize(
    ("file", "said"), [("reference/one/mine.py", "would both be mine.py"), ("reference/two/a.py", "no folder")]
)
def test_a_slip_in_the_chapters_is_refused(tmp_path, file, said):
    with pytest.raises(Refusal, match=said):
        bundle_of(with_f(tmp_path, files={"course.toml": "chapters = ['one']", file: ""}))


@pytest.mark.parametrize("is_in_the_course", [True, False])
@pytest.mark.parametrize(
    ("agent", "said"),
    [
        ("dqn_from_scratch", 'names the task, as in agent = "train_dqn"'),
        ("zzz", "no agent named 'zzz'.*train_dqn"),
        ("batch", "batch.py is not an agent: it has no SETTINGS, build and train|no agent named 'batch'"),
    ],
)
def test_a_reward_that_names_no_agent_is_told_what_would_do(tmp_path, is_in_the_course, agent, said):
    manifest = f"[tasks]\ntrain_dqn = 1\n[rewards]\npole = {{agent = '{agent}', points = 1, threshold = 0}}"
    path = "assignments/a/assignment.toml" if is_in_the_course else "week.toml"
    write(tmp_path, {"reference/README.md": "", "assignments/README.md": "", path: manifest})
    with pytest.raises(Refusal, match=said):
        assemble(Course(tmp_path), Assignment.read(tmp_path / path), "secret")
