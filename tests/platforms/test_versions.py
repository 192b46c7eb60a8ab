"""Every platform gets a Python and a torch that exist for it, and students install only what they use."""

import ast
import contextlib
import importlib.metadata
import re
import sys

import pytest
from packaging.requirements import Requirement

from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.formats import versions
from grader.handin.reading import of_sources
from grader.judge import Judge, Options
from grader.platforms import installable_kit
from grader.worker.runtime import syntax
from synthetic import ROOT, definition

# The oldest and newest torch that is published for each target, where 99 stands for the newest of all.
TARGETS = [
    ("linux", "x86_64", "3.10", "2.2.0", "2.14.1"),
    ("linux", "aarch64", "3.14", "2.9.0", "99"),
    ("win32", "AMD64", "3.13", "2.6.0", "99"),
    ("darwin", "arm64", "3.12", "2.2.0", "99"),
    ("darwin", "x86_64", "3.12", "2.2.0", "2.2.2"),
]
RELEASES = ["2.2.2", "2.6.0", "2.8.0", "2.9.0", "2.13.0", "2.14.1", "2.16.0"]


@pytest.mark.parametrize("own", ["2.2.2", "2.8.0+cu128", "2.13.0+cpu", "2.16.0", "2.17.0.dev20270101+cpu"])
@pytest.mark.parametrize(("system", "machine", "python", "oldest", "newest"), TARGETS)
def test_whatever_torch_the_instructor_has_each_target_has_one(own, system, machine, python, oldest, newest):
    target = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    (wanted,) = [each for each in map(Requirement, versions.torch_requirements(own)) if each.marker.evaluate(target)]
    numbers = versions.as_numbers
    published = [each for each in RELEASES if numbers(oldest) <= numbers(each) <= numbers(newest)]
    installed = list(wanted.specifier.filter(published))[-1]
    assert installed == own.partition("+")[0] or own.partition("+")[0] not in published or own == "2.2.2"


@pytest.mark.skipif(sys.version_info < (3, 11), reason="Python 3.10 cannot name the package of every module")
def test_a_student_installs_just_what_the_handout_imports(generated):
    handout = generated("tabular") / "handout"
    nodes = [node for path in handout.glob("grading/grader/**/*.py") for node in ast.walk(ast.parse(path.read_text()))]
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    # A notebook has IPython already, tomli is only for Python 3.10, and zoneinfo reads tzdata.
    outside = {name.partition(".")[0] for name in modules} - {*sys.stdlib_module_names, "grader", "IPython", "torch"}
    known = importlib.metadata.packages_distributions()
    needed = {known[name][0].lower().replace("_", "-") for name in outside - {"tomli", "tomllib"}}
    assert needed | {"tomli", "tzdata"} == installable_kit.LIBRARIES
    listed = re.findall(r'(?m)^    "([\w-]+)', (handout / "pyproject.toml").read_text())
    assert set(listed) == installable_kit.LIBRARIES and "torch" not in (handout / "requirements.txt").read_text()


def test_an_autograder_older_than_the_promised_python_refuses(generated):
    bundle = bundles.read_private(generated("tabular") / "autograder")
    assert bundle.python == versions.running_python()
    bundle.python = "3.99"
    with pytest.raises(Refusal, match="were promised 3.99"):
        Judge.for_the_record(bundle, [])


@pytest.mark.skipif(sys.version_info < (3, 11), reason="no supported Python is older than this one")
@pytest.mark.parametrize(
    ("line", "score"),
    [
        ("try: pass\n    except* ValueError: pass", 25),
        ("from math import cbrt", 25),
        ("import tomllib; alpha *= tomllib.loads('a = 1')['a']", 25),
        ("try: from math import cbrt\n    except ImportError: pass", 50),
    ],
)
def test_what_the_promised_python_cannot_run_fails_on_a_newer_one_too(generated, line, score):
    bundle = bundles.read_public(generated("tabular") / "handout")
    bundle.python = "3.10"
    source = definition("q_learning_update").replace("    future =", f"    {line}\n    future =")
    with Judge(bundle) as judge:
        result = judge.grade(of_sources({"a": source + "\n" + definition("sarsa_update")}), Options(rules_only=True))
    assert result.score == score
    assert bool(result.tasks[0].limits) == (score == 25)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="this Python cannot read them either")
@pytest.mark.parametrize(
    ("source", "is_too_new"),
    [
        ('f"{row["a"]}"', True),
        ("f\"{'\\n'.join(rows)}\"", True),
        ('f"{f"{1}"}"', True),
        ('f"{1 +\n2}"', True),
        ("type Row = list[float]", True),
        ("def first[T](rows: list[T]): pass", True),
        ("f\"{row['a']:>{width}} \\n \\\" it's\"", False),
        ('f"""{row["a"]}\n{1 +\n2}"""', False),
        ("f\"{f'{1}'} # no comment\"", False),
    ],
)
def test_what_python_3_12_added(source, is_too_new):
    with pytest.raises(SyntaxError, match="Python is 3.11") if is_too_new else contextlib.nullcontext():
        syntax.check(source, 11)
    syntax.check(source, 12)


def test_no_command_in_the_docs_has_a_comment_which_zsh_and_cmd_would_take_for_arguments(generated):
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), generated("tabular") / "handout/README.md"]
    blocks = [block for page in pages for block in re.findall(r"```(?:sh|bat)\n(.*?)```", page.read_text(), re.DOTALL)]
    assert blocks and [block for block in blocks if re.search(r"(?m)(^|\s)#", block)] == []
