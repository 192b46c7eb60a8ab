"""Synthetic submissions with known right grades, for the tests and the benchmarks."""

import ast
import json
import random
import re
import textwrap
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from grader.authoring.bundling import agents
from grader.authoring.bundling.assembly import assemble, solutions
from grader.authoring.sources.course import Assignment, Course
from grader.authoring.verifying.agent_verification import wrong_agents
from grader.classroom import judges
from grader.formats import storage
from grader.formats.archives import under, zipped
from grader.formats.manifest import Manifest
from grader.formats.result import TaskResult
from grader.handin.files import Gathered, Upload

ROOT = Path(__file__).parents[1]
# The mistakes that leave a task's values right, and so cost half its points.
HALF = {"carries_gradient", "rewards_overwritten", "mean_detached", "parameter_replaced"}


class Sample(NamedTuple):
    task: str
    name: str
    is_right: bool
    body: str

    @property
    def mistake(self) -> str | None:
        named = self.name.partition("--")[0]
        return None if self.is_right or named == "unknown" else named


class Student(NamedTuple):
    score: int  # the right one, on the rules
    answers: dict[str, str]


@cache
def course() -> Course:
    return Course(ROOT)


@cache
def samples(file: str = "answers.toml") -> list[Sample]:
    tasks = storage.read_toml(ROOT / "tests/data" / file, dict[str, dict[str, dict[str, str]]])
    return [
        Sample(task, name, kind == "right", body)
        for task, kinds in tasks.items()
        for kind, bodies in kinds.items()
        for name, body in bodies.items()
    ]


def passes_though_wrong(sample: Sample) -> bool:
    """Whether it is one of the answers that are labelled wrong, and that tests/data/passing.toml accounts for."""
    reasons = storage.read_toml(ROOT / "tests/data/passing.toml", dict[str, list[str]])
    return not sample.is_right and any(f"{sample.task}.{sample.name}" in names for names in reasons.values())


@cache
def solved(module: str) -> str:
    return course().sources(course().homes)[module]


def answer(task: str, body: str | None = None, source: str | None = None) -> str:
    """The task's module, solved, but with `body` in place of this task's solution."""
    source = source or solved(course().homes[task])
    if body is None:
        return source
    node = next(node for node in ast.parse(source).body if getattr(node, "name", "") == task)
    assert isinstance(node, ast.FunctionDef | ast.ClassDef)
    lines = source.split("\n")
    lines[node.body[0].end_lineno : node.end_lineno] = [textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")]
    return "\n".join(lines)


def definition(task: str, body: str | None = None) -> str:
    """Just the function."""
    source = answer(task, body)
    node = next(node for node in ast.parse(source).body if getattr(node, "name", "") == task)
    return f"{ast.get_source_segment(source, node)}\n"


def mistaken_agents(assignment: str, task: str) -> dict[str, str]:
    """The first spelling of each known mistake. Making them shows that all still fit the reference's text."""
    agent = agents.of(course(), course().assignments[assignment])[task]
    spellings = wrong_agents(course(), agent, solutions(course(), [agent.id]))
    return {mistake: sources[agent.module] for mistake, sources in reversed(spellings)}


def notebook(*cells: str, output: str = "") -> str:
    """As Colab writes one: nbformat 4.0, with no cell ids."""
    outputs = [{"output_type": "stream", "name": "stdout", "text": output}] if output else []
    records = [
        {"cell_type": "code", "metadata": {}, "source": cell.splitlines(True), "outputs": outputs * (index == 0)}
        for index, cell in enumerate(cells)
    ]
    return json.dumps({"nbformat": 4, "nbformat_minor": 0, "metadata": {}, "cells": records}, ensure_ascii=False)


def write(folder: Path, files: dict[str, str] | dict[str, bytes]) -> Path:
    for name, content in files.items():
        storage.write(folder / name, content)
    return folder


def brief_of_every_task(file: str = "answers.toml") -> judges.Brief:
    manifest = Manifest({sample.task: 10 for sample in samples(file)})
    bundle = assemble(course(), Assignment("all", ROOT, manifest), "a secret for the samples")
    return judges.Brief("samples", msgspec.json.encode(bundle), True, [])


def grade_sample(brief: judges.Brief, sample: Sample) -> TaskResult:
    source = answer(sample.task, sample.body, _stubs()[course().homes[sample.task]])
    result = judges.grade(brief, Gathered([Upload("work.py", source.encode())]))
    return next(task for task in result.tasks if task.id == sample.task)


@cache
def _stubs() -> dict[str, str]:
    return course().sources()


def make_class(folder: Path, assignment: str, size: int) -> dict[str, Student]:
    """Write `size` different hand-ins: right styles, mistakes, syntax errors and truncated notebooks."""
    rng = random.Random(0)
    points = course().assignments[assignment].manifest.tasks
    students = {}
    for number in range(size):
        student, score, parts = f"s{number:04}", 0, {}
        for task, worth in points.items():
            is_right = rng.random() < 0.75
            sample = rng.choice([each for each in samples() if each.task == task and each.is_right == is_right])
            body = f"_student = {number}\n{sample.body}"
            if rng.random() < 0.03:
                parts[task] = re.sub(r"(?m)^    _student", "    ] _student", definition(task, body))
            else:
                parts[task] = definition(task, body)
                score += worth if is_right else worth // 2 if sample.mistake in HALF else 0
        imports = "import math\nimport torch\nfrom torch import Tensor, nn\nfrom batch import Batch\n"
        scripts = {f"{course().homes[task]}.py": f"{imports}\n\n{text}".encode() for task, text in parts.items()}
        cells = notebook("%matplotlib inline", imports, *parts.values(), "while True: train()")
        forms = [
            under(student, scripts),
            {f"{student}.ipynb": cells.encode()},
            {f"{student}.zip": zipped(under("homework", scripts))},
            {f"{student}.py": "\n".join([imports, *parts.values()]).replace("\n", "\r\n").encode("utf_8_sig")},
        ]
        is_truncated = number % 25 == 24
        write(folder, {f"{student}.ipynb": cells[: len(cells) // 2].encode()} if is_truncated else forms[number % 4])
        students[student] = Student(0 if is_truncated else score, parts)
    return students
