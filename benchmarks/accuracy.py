"""How the grader does on the synthetic answers, beside the peers' one assertion for each rule."""

import contextlib
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator

from benchmarks import peers
from benchmarks.timing import Workspace
from grader.classroom import judges
from grader.formats.result import TaskResult
from tests import synthetic
from tests.synthetic import Sample

BLIND = [f"blind-answers-{number}.toml" for number in (1, 2, 3, 4)]
BLIND += [f"rare-answers-{number}.toml" for number in (1, 2, 3)]
NAMED = "named"
TOLD = "told what its failures have in common"
COUNTED = "told only in how many cases it fails"
ONE_CASE = "shown only a failing case"
_PATTERN = re.compile(r"^It (is wrong|raises) .*(exactly those|all among|made to test|Each wrong number)", re.MULTILINE)
_COUNT = re.compile(r"^It (is wrong|raises) .*public cases", re.MULTILINE)


def _passes_one_assertion(sample: Sample) -> bool:
    program = "\n".join([peers.SETUP, synthetic.definition(sample.task, sample.body), peers.ASSERTIONS[sample.task]])
    try:
        with (
            warnings.catch_warnings(),
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            exec(program, {})
    except Exception:
        return False
    return True


def _feedback(task: TaskResult) -> str:
    """The most that a wrong answer is told."""
    if task.mistake:
        return NAMED
    feedback = task.feedback()
    if _PATTERN.search(feedback):
        return TOLD
    return COUNTED if _COUNT.search(feedback) else ONE_CASE


def _verdicts(graded: dict[Sample, TaskResult]) -> Iterator[str]:
    right = [task for sample, task in graded.items() if sample.is_right]
    wrong = [task for sample, task in graded.items() if not sample.is_right]
    yield f"right answers that pass: {sum(task.status == 'passed' for task in right)} of {len(right)}"
    yield f"wrong answers that fail: {sum(task.status == 'failed' for task in wrong)} of {len(wrong)}"
    yield f"public and hidden verdicts differ: {sum(map(_verdicts_differ, graded.values()))}"


def _verdicts_differ(task: TaskResult) -> bool:
    failed = {check.hidden for check in task.checks if check.status != "passed"}
    return len(failed) == 1


def _labelled(graded: dict[Sample, TaskResult]) -> Iterator[str]:
    wrong = {sample: task for sample, task in graded.items() if not sample.is_right}
    known = [task.mistake == sample.mistake for sample, task in wrong.items() if sample.mistake]
    unknown = [task.mistake is None for sample, task in wrong.items() if not sample.mistake]
    yield f"known mistakes named rightly: {sum(known)} of {len(known)}"
    yield f"unknown mistakes left without a guess: {sum(unknown)} of {len(unknown)}"
    caught = [not _passes_one_assertion(sample) for sample in wrong if sample.task in peers.ASSERTIONS]
    yield f"of deep-q's wrong answers, one assertion for each rule catches {sum(caught)} of {len(caught)}"


def _blind(graded: dict[Sample, TaskResult]) -> Iterator[str]:
    told = Counter(
        _feedback(task) for sample, task in graded.items() if not sample.is_right and task.status == "failed"
    )
    for kind in (NAMED, TOLD, COUNTED, ONE_CASE):
        yield f"of those that fail, {kind}: {told[kind]}"
    for sample, task in graded.items():
        if task.status != ("passed" if sample.is_right else "failed"):
            yield f"against its label: {sample.task}, {sample.name}"


def accuracy(workspace: Workspace) -> Iterator[str]:
    """the synthetic answers in tests/data, confined and with hidden checks"""
    for file, details in [("answers.toml", _labelled), *((name, _blind) for name in BLIND)]:
        brief = synthetic.brief_of_every_task(file)
        graded = {sample: synthetic.grade_sample(brief, sample) for sample in synthetic.samples(file)}
        judges.dismiss(brief.batch)
        yield file
        yield from (f"  {line}" for line in [*_verdicts(graded), *details(graded)])
