"""`grade verify` for an agent task: right styles pass, and each known mistake fails and gets its name."""

import contextlib
import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from grader.authoring import parallel
from grader.authoring.bundling.agents import agent_task
from grader.authoring.sources.course import Course
from grader.authoring.tasks.agent import WrongAgent
from grader.authoring.verifying.mutation import mutants
from grader.authoring.verifying.rule_verification import Remark
from grader.errors import Refusal
from grader.formats import storage
from grader.formats.bundle import WholeAgent
from grader.formats.result import TaskResult
from grader.handin.reading import of_sources
from grader.judge import Judge
from grader.judge.agents import faults
from grader.judge.options import OnProgress, Options
from grader.text import listed

MUTANTS = 30  # each may cost a training
Sources = dict[str, str]  # the modules of a hand-in


def right_styles(course: Course, task: WholeAgent, solved: Sources) -> dict[str, Sources]:
    """Each file or folder in the task's `styles` folder, as a hand-in. The reference answers the other tasks."""
    with_stub = course.sources(solved=course.homes.keys() - {task.id})
    others = {name: with_stub[name] for name in solved}
    styles: dict[str, Sources] = {}
    for path in sorted(course.task_folders[task.id].glob("styles/[!._]*")):
        files: list[Path] = sorted(path.glob("*.py")) if path.is_dir() else [path]
        if path.is_dir() or path.suffix == ".py":
            styles[path.stem] = others | {file.stem: storage.read_text(file) for file in files}
    return styles


def wrong_agents(course: Course, task: WholeAgent, solved: Sources) -> list[tuple[str, Sources]]:
    """Each spelling of each known mistake, as its id and a hand-in."""
    with course.importable():
        declared = agent_task(course, task.id)
    assert declared
    return [
        (wrong.id, solved | {task.module: _edited(solved[task.module], wrong, course.task_folders[task.id])})
        for wrong in declared.wrong_agents
    ]


def _edited(source: str, wrong: WrongAgent, folder: Path) -> str:
    for old, new in wrong.edits.items():
        if (count := source.count(old)) != 1:
            raise Refusal(
                f"{folder / 'task.py'}: the mistake {wrong.id} replaces {old!r}, "
                f"which occurs {count} times in the reference and must occur once."
            )
        source = source.replace(old, new)
    return source


def remarks(
    course: Course, judge: Judge, task: WholeAgent, solved: Sources, on_progress: OnProgress
) -> Iterator[Remark]:
    def graded(handins: list[Sources], what: str) -> list[TaskResult]:
        outcomes = []
        with contextlib.closing(parallel.judged(judge, [partial(_grade, task, each) for each in handins])) as results:
            for outcome in results:
                outcomes.append(outcome)
                on_progress(f"{task.id}'s {what}", len(outcomes) / len(handins))
        return outcomes

    wrong = wrong_agents(course, task, solved)
    styles, failed = right_styles(course, task, solved), 0
    for style, outcome in zip(styles, graded(list(styles.values()), "styles"), strict=True):
        if outcome.status != "passed":
            failed += 1
            yield Remark(False, f"{task.id}: the right style {style} fails:\n{outcome.feedback()}")
    if styles:
        yield Remark(True, f"{task.id}: {len(styles) - failed} of {len(styles)} other right styles pass")

    failed = 0
    for (mistake, _), outcome in zip(wrong, graded([sources for _, sources in wrong], "mistakes"), strict=True):
        if complaint := _complaint(outcome, mistake):
            failed += 1
            yield Remark(False, f"{task.id}: the mistake {mistake} {complaint}")
    known = {mistake for mistake, _ in wrong}
    if wrong and not failed:
        yield Remark(True, f"{task.id}: {len(known)} known mistakes in {len(wrong)} spellings are caught and named")
    if unproven := task.mistakes.keys() - known:
        yield Remark(False, f"{task.id}: no spelling shows that {listed(sorted(unproven))} can be named")
    yield from _reading(judge, task, solved)
    yield from _mutants(course, task, solved, graded)


def _grade(task: WholeAgent, sources: Sources, judge: Judge) -> TaskResult:
    options = Options((task.id,), jobs=1, reads_agents=bool(task.algorithm))  # the other processors have work
    return judge.grade(of_sources(sources), options).tasks[-1]


def _reading(judge: Judge, task: WholeAgent, solved: Sources) -> Iterator[Remark]:
    """Checks and points that rest on reading an agent's updates are worth nothing if the reference's cannot be read."""
    if not (task.algorithm or task.aspects):
        return
    with judge.sit(of_sources(solved)) as sitting:
        kinds_of_action = [task.is_continuous] if task.algorithm else [False, True]
        answer = sitting.answers.to(task.id)[0]
        diagnoses = [faults.diagnose(sitting, task, answer, each, {}) for each in kinds_of_action]
    diagnosis = max(diagnoses, key=lambda each: len(each.checked))
    if diagnosis.verdict != "sound":
        reasons = [*diagnosis.unread, *(fault.message for fault in diagnosis.findings)]
        yield Remark(False, f"{task.id}: the reference is {diagnosis.verdict}. {reasons[0]}")
    elif unchecked := task.aspects.keys() - set(diagnosis.checked):
        yield Remark(
            False, f"{task.id}: no agent can earn {listed(sorted(unchecked))}, which the reference does not show"
        )
    else:
        yield Remark(True, f"{task.id}: the reference is read as a sound {diagnosis.algorithm}")


def _mutants(
    course: Course, task: WholeAgent, solved: Sources, graded: Callable[[list[Sources], str], list[TaskResult]]
) -> Iterator[Remark]:
    """Many changes to a whole agent are free choices, so a survivor is for the author to judge, and fails nothing."""
    module = course.modules[task.module]
    made = list(mutants(module, task.id))
    tried = sorted(random.Random(0).sample(made, min(MUTANTS, len(made))), key=lambda each: each.line)
    outcomes = graded([solved | {task.module: mutant.source} for mutant in tried], "mutants")
    survivors = [
        f"\n          {module.path.name}, line {mutant.line}: {mutant.changed}"
        for mutant, outcome in zip(tried, outcomes, strict=True)
        if outcome.status == "passed"
    ]
    caught = f"{task.id}: {len(tried) - len(survivors)} of {len(tried)} mutants, drawn from {len(made)}, are caught"
    yield Remark(True, f"{caught}. Is each of these still right?{''.join(survivors)}" if survivors else caught)


def _complaint(outcome: TaskResult, mistake: str) -> str:
    if all(check.status == "passed" for check in outcome.checks if not check.hidden):
        return "passes the public checks"
    if outcome.mistake != mistake:
        return f"is named {outcome.mistake}" if outcome.mistake else f"is not named:\n{outcome.feedback()}"
    return ""
