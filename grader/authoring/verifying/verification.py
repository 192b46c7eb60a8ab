"""`grade verify`: puts right and wrong answers through the same judge that students meet."""

import contextlib
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from grader.authoring import parallel
from grader.authoring.bundling import data_and_packages
from grader.authoring.bundling.assembly import assemble, solutions
from grader.authoring.sources.course import Assignment, Course, find_assignment
from grader.authoring.verifying import agent_verification
from grader.authoring.verifying.passes import Passes, Verified
from grader.authoring.verifying.rule_verification import SECRETS, Remark, RuleVerifier, with_authors_answers
from grader.formats.bundle import Bundle, Rule, WholeAgent
from grader.formats.manifest import Manifest
from grader.formats.points import out_of
from grader.handin.reading import of_sources
from grader.judge import Judge
from grader.judge.options import OnProgress, Options

__all__ = ["Remark", "assignments", "verify"]

SECRET = "verify"  # fixed, so that a verification can be repeated
_WORTH_A_FORK = 5  # answers
_RULES_ONLY = "its styles and mistakes are left out by --rules-only"
_UNCHANGED = "it passed before, and nothing that it depends on has changed"

_Job = Callable[[Judge], Any]


class _Ends(NamedTuple):
    """What came of the reference and of the stubs."""

    remarks: list[Remark]
    sound_tasks: set[str]


def assignments(name: str | None) -> list[tuple[Course, Assignment]]:
    """The one named, or all of the course's and one more that gathers the tasks in none of them."""
    if name:
        return [find_assignment(name)]
    course = Course()
    found = [each for each in course.assignments.values() if course.is_own(each.path)]
    if rest := [task for task in course.unassigned if course.is_own(course.task_folders[task])]:
        found.append(Assignment("unassigned", course.roots[0] / "assignments", Manifest(dict.fromkeys(rest, 10))))
    return [(course, each) for each in found]


def verify(
    course: Course,
    assignment: Assignment,
    rules_only: bool,
    on_progress: OnProgress,
    secrets: int = SECRETS,
    skips_unchanged: bool = False,
) -> list[Remark]:
    passes = Passes(course, assignment, secrets)
    bundle = assemble(course, assignment, SECRET)
    if not bundle.tasks:
        return [Remark(True, "all its questions are written ones, so there is no code to verify")]
    rules = [rule for rule in bundle.rules if rule.id in assignment.manifest.tasks and rule.hidden]
    tasks: list[Verified] = [*rules, *bundle.whole_agents, *([] if rules_only else bundle.rewards)]
    left_out = {agent.id: _RULES_ONLY for agent in bundle.whole_agents if rules_only}
    left_out |= {task.id: _UNCHANGED for task in tasks if skips_unchanged and passes.includes(task, bundle)}

    rules_to_try = [rule for rule in rules if rule.id not in left_out]
    graded = [task.id for task in bundle.tasks if isinstance(task, Rule) or task.id not in left_out]
    options = Options(tuple(graded), rules_only)
    ends, by_task = _try_rules(course, bundle, rules_to_try, options, on_progress, secrets)
    remarks = ends.remarks + [Remark(False, text) for text in data_and_packages.missing_packages(course, bundle)]
    remarks += [Remark(False, f"{path} belongs to no task") for path in course.stray_files()]
    for task in tasks:
        if task.id in left_out:
            remarks.append(Remark(True, f"{task.id}: {left_out[task.id]}"))
            continue
        own = _try_agent(course, bundle, task, on_progress) if isinstance(task, WholeAgent) else by_task[task.id]
        passes.note(task, bundle, task.id in ends.sound_tasks and all(remark.ok for remark in own))
        remarks += own
    return remarks


def _try_rules(
    course: Course, bundle: Bundle, rules: list[Rule], options: Options, on_progress: OnProgress, secrets: int
) -> tuple[_Ends, dict[str, list[Remark]]]:
    """The reference and the stubs, graded with these options, and the remarks on each rule."""
    with _judge(with_authors_answers(course, bundle, rules)) as judge:
        verifiers = parallel.mapped(partial(RuleVerifier, course, secrets=secrets), rules)
        jobs: list[_Job] = [partial(_ends, course, options)]
        jobs += [partial(each.verdicts_on, candidate) for each in verifiers for candidate in each.candidates]
        with contextlib.closing(parallel.judged(judge, jobs, _WORTH_A_FORK)) as results:
            on_progress("the reference", 0)
            ends, by_task = next(results), defaultdict[str, list[Remark]](list)
            on_progress("the reference", 1)
            for verifier in verifiers:
                verdicts = []
                for number, _ in enumerate(verifier.candidates, 1):
                    verdicts.append(next(results))
                    on_progress(f"{verifier.rule.id}'s mistakes and mutants", number / len(verifier.candidates))
                by_task[verifier.rule.id] = verifier.remarks(verdicts)
    return ends, by_task


def _try_agent(course: Course, bundle: Bundle, agent: WholeAgent, on_progress: OnProgress) -> list[Remark]:
    with _judge(bundle) as judge:
        return list(agent_verification.remarks(course, judge, agent, solutions(course, bundle.homes), on_progress))


def _judge(bundle: Bundle) -> Judge:
    return Judge(bundle, guard="off")  # the author's code may read the course's folder


def _ends(course: Course, options: Options, judge: Judge) -> _Ends:
    result = judge.grade(of_sources(solutions(course, judge.bundle.homes)), options)
    shortfalls = "".join(f"\n{task.id}: {task.feedback()}" for task in result.tasks if task.went_wrong)
    stubs = {name: source for name, source in judge.bundle.modules.items() if name in course.modules}
    stubs_score = judge.grade(of_sources(stubs), options).score
    remarks = [
        Remark(result.passed, f"the reference gets {out_of(result.score, result.max_score)}{shortfalls}"),
        Remark(stubs_score == 0, f"the stubs get {stubs_score}"),
    ]
    return _Ends(remarks, {task.id for task in result.tasks if task.status == "passed" and stubs_score == 0})
