import os

import pytest

from grader.authoring import cache
from grader.authoring.bundling.assembly import assemble
from grader.authoring.records import recorder
from grader.authoring.sources import dependencies
from grader.authoring.sources.course import Course
from grader.authoring.verifying import verification
from grader.judge import cache_key
from synthetic import course, write

SOLUTION = '''
import constants

def {name}(x):
    """Return {factor} times x."""
    # BEGIN SOLUTION
    return x * constants.{factor}
    # END SOLUTION
'''
TASK = """
import draws
from grader.authoring import Task
task = Task({"x is any number": draws.number}, draws=3)
task.wrong("negated", "You negate it.", lambda x: -x)
"""
FILES = {
    "course.toml": "standalone = true",
    "reference/constants.py": "TWO, THREE = 2, 3",
    "reference/doubling.py": SOLUTION.format(name="twice", factor="TWO"),
    "reference/tripling.py": SOLUTION.format(name="thrice", factor="THREE"),
    "assignments/a/assignment.toml": "[tasks]\ntwice = 1\nthrice = 1",
    "assignments/a/draws.py": "def number(rng): return {'x': 5 + rng.random()}",
    "assignments/a/twice/task.py": TASK,
    "assignments/a/thrice/task.py": TASK,
}


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("RLGRADE_CACHE", str(tmp_path / "cache"))
    return write(tmp_path / "course", FILES)


def append(root, file, text="\n# edited"):
    write(root, {file: FILES.get(file, "") + text})


def digest(root):
    return dependencies.digest(Course(root), "twice")


def bundle_of(root, earlier=None, secret="a secret to keep"):
    own = Course(root)
    return assemble(own, own.assignments["a"], secret, earlier)


@pytest.mark.parametrize(
    ("file", "counts"),
    [
        ("assignments/a/twice/task.py", True),
        ("assignments/a/twice/probe.py", True),
        ("assignments/b/twice/checks.py", True),
        ("assignments/a/twice/styles/other.py", True),
        ("assignments/a/draws.py", True),
        ("assignments/b/draws.py", True),
        ("reference/doubling.py", True),
        ("reference/constants.py", True),
        ("reference/prices.csv", True),
        ("course.toml", True),
        ("assignments/a/twice/lesson.md", False),
        ("assignments/a/thrice/task.py", False),
        ("reference/tripling.py", False),
    ],
)
def test_a_tasks_digest_covers_all_but_another_tasks_files(root, file, counts):
    before = digest(root)
    append(root, file)
    assert before and digest(root) and (digest(root) != before) == counts


@pytest.mark.parametrize("file", ["assignments/a/twice/task.py", "assignments/a/draws.py", "reference/constants.py"])
def test_another_tasks_solution_counts_once_it_is_imported(root, file):
    append(root, file, "\ndef later():\n    from tripling import thrice")
    before = digest(root)
    append(root, "reference/tripling.py")
    assert before and digest(root) != before


@pytest.mark.parametrize(
    "line",
    ["open('../x')", "import importlib", "from os import environ", "np.loadtxt('x')", "import not_installed"]
    + ["import configparser", "import xml.etree.ElementTree", "from gzip import GzipFile", "import PIL.Image"]
    + ["from numpy import fromregex", "np.lib.format.open_memmap('x')", "torch.hub.list('x')", "torch.jit.load('x')"],
)
def test_code_that_may_reach_outside_the_course_has_no_digest(root, line):
    append(root, "assignments/a/draws.py", f"\n{line}")
    assert digest(root) is None


@pytest.mark.parametrize("part", ["installed_packages", "deciding_files"])
def test_the_kit_and_the_installed_packages_count(root, monkeypatch, part):
    before, fewer = digest(root), getattr(cache_key, part)()[1:]
    monkeypatch.setattr(cache_key, part, lambda: fewer)
    monkeypatch.setattr(dependencies, "_of_the_kit", dependencies._of_the_kit.__wrapped__)
    assert digest(root) != before


def test_every_shipped_task_can_be_remembered():
    assert [task for task in course().task_folders if not dependencies.digest(course(), task)] == []


def test_a_bundle_from_the_cache_is_the_same_and_runs_no_mistake(root, monkeypatch):
    first = bundle_of(root)
    monkeypatch.setattr(recorder, "fingerprint", None)
    assert bundle_of(root) == first and first.rules[0].public.mistakes


def test_an_edited_mistake_is_run_again(root):
    first = bundle_of(root)
    write(root, {"assignments/a/twice/task.py": TASK.replace("-x", "-2 * x")})
    assert [ours == theirs for ours, theirs in zip(first.rules, bundle_of(root).rules, strict=True)] == [False, True]


def test_an_earlier_bundles_rules_are_kept_with_todays_points(root, monkeypatch):
    first = bundle_of(root)
    write(root, {"assignments/a/assignment.toml": "[tasks]\ntwice = 5\nthrice = 1"})
    afresh = bundle_of(root)
    monkeypatch.setattr(recorder.Recorder, "record", None)
    assert bundle_of(root, first) == afresh != first
    assert b"a secret" not in b"".join(path.read_bytes() for path in (root.parent / "cache").iterdir())


@pytest.mark.parametrize("change", ["the solution", "the secret", "the earlier bundle", "an edit that was undone"])
def test_an_earlier_rule_is_not_kept_after_a_change(root, change):
    earlier, secret = bundle_of(root), "another" if change == "the secret" else "a secret to keep"
    if change in ("the solution", "an edit that was undone"):
        write(root, {"reference/doubling.py": SOLUTION.format(name="twice", factor="THREE")})
    if change == "an edit that was undone":
        earlier = bundle_of(root)
        write(root, FILES)
    if change == "the earlier bundle":
        earlier.rules[0].hidden = earlier.rules[0].public
    again = bundle_of(root, earlier, secret)
    assert again == bundle_of(root, None, secret) and again.rules[0] != earlier.rules[0]


def test_a_run_without_the_mistakes_does_not_stand_for_one_with_them(root):
    own = Course(root)
    with own.importable():
        bare = recorder.Recorder(own, "twice")
        bare.task.mistakes.clear()
        assert bare.suite(None).mistakes == []
    assert bundle_of(root).rules[0].public.mistakes


def test_a_damaged_entry_is_no_entry(root):
    cache.CacheEntry("key").write([1, 2])
    assert cache.CacheEntry("key").read(list[int]) == [1, 2]
    (path,) = (root.parent / "cache").iterdir()
    for damaged in [b"", path.read_bytes()[:-1] + b"\x03"]:
        path.write_bytes(damaged)
        assert cache.CacheEntry("key").read(list[int]) is None


@pytest.mark.parametrize("place", ["off", "course.toml/in-a-file"])
def test_a_cache_that_is_off_or_cannot_be_written_keeps_nothing(root, monkeypatch, place):
    monkeypatch.chdir(root)
    monkeypatch.setenv("RLGRADE_CACHE", place)
    cache.CacheEntry("key").write(True)
    assert cache.CacheEntry("key").read(bool) is None and not (root / "off").exists()


def test_the_least_used_entries_are_dropped_and_no_other_file(root, monkeypatch):
    monkeypatch.setattr(cache, "MOST_ENTRIES", 2)
    folder = write(root.parent / "cache", {"notes.txt": "mine"})
    for key in "ab":
        cache.CacheEntry(key).write(True)
    for path in folder.iterdir():
        os.utime(path, (0, 0))
    cache.CacheEntry("a").read(bool)
    cache.CacheEntry("c").write(True)
    assert [cache.CacheEntry(key).read(bool) for key in "abc"] == [True, None, True] and (folder / "notes.txt").exists()


def test_verify_skips_only_what_passed_and_is_unchanged(root):
    def tried(secrets=1, on_progress=lambda *_: None):
        own = Course(root)
        remarks = verification.verify(own, own.assignments["a"], True, on_progress, secrets, skips_unchanged=True)
        assert remarks[0].text == "the reference gets 2/2"
        return [each.text.partition(":")[0] for each in remarks if "mutants are caught" in each.text]

    append(root, "assignments/a/thrice/task.py", "\ntask.right(lambda x: 0.0)")
    assert tried() == ["twice", "thrice"]
    assert tried() == ["thrice"]  # which fails
    append(root, "assignments/a/thrice/task.py")
    assert tried(secrets=2) == ["twice", "thrice"]

    append(root, "reference/doubling.py")
    assert tried(2, on_progress=lambda *_: append(root, "reference/doubling.py", "\n# during the run")) == ["twice"]
    append(root, "reference/doubling.py")
    assert tried(secrets=2) == ["twice"]
    kept = b"".join(path.read_bytes() for path in (root.parent / "cache").iterdir())
    assert b"constants" not in kept


AGENT = """
from dataclasses import dataclass
import numpy as np
from doubling import twice

@dataclass(frozen=True)
class Settings:
    world: str = "ballfind3"
    seed: int = 0

SETTINGS = Settings()

class Model:
    def scores(self, observations): return np.zeros((len(observations), 4))
    def weights(self): return {}

def build(settings): return Model()
def train(model, settings, log): twice(1)
"""


def test_verify_trains_again_after_any_change_but_to_the_cases(root):
    def trained(rules_only=False):
        own = Course(root)
        remarks = verification.verify(own, own.assignments["a"], rules_only, lambda *_: None, 1, skips_unchanged=True)
        is_skipped = any(each.text.startswith("reward_idle: it passed before") for each in remarks)
        return not is_skipped, remarks[0].ok

    reward = "\n[rewards.idle]\npoints = 1\nthreshold = {}"
    write(root, {"reference/idle.py": AGENT})
    append(root, "assignments/a/assignment.toml", reward.format(-100))
    trained(rules_only=True)
    assert trained() == (True, True)
    append(root, "assignments/a/twice/task.py")
    assert trained() == (False, True)
    append(root, "reference/doubling.py")
    assert trained() == (True, True)
    write(root, {"reference/idle.py": f"import os\n{AGENT}"})
    assert [trained(), trained()] == [(True, True)] * 2
    write(root, {"reference/idle.py": AGENT})
    append(root, "assignments/a/assignment.toml", reward.format(100))
    assert [trained(), trained()] == [(True, False)] * 2
