"""`grade verify`: puts right and wrong answers through the same judge that students meet."""

from collections.abc import Iterator

from grader.authoring.bundling import data_and_packages
from grader.authoring.bundling.assembly import assemble, solutions
from grader.authoring.sources.course import Assignment, Course, find_assignment
from grader.authoring.verifying import agent_verification
from grader.authoring.verifying.rule_verification import SECRETS, Remark, RuleVerifier, bring_authors_answers
from grader.formats.manifest import Manifest
from grader.handin.reading import of_sources
from grader.judge import Judge
from grader.judge.options import OnProgress, Options

__all__ = ["Remark", "assignments", "verify"]

SECRET = "verify"  # fixed, so that a verification can be repeated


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
    course: Course, assignment: Assignment, rules_only: bool, on_progress: OnProgress, secrets: int = SECRETS
) -> list[Remark]:
    bundle = assemble(course, assignment, SECRET)
    if not bundle.tasks:
        return [Remark(True, "all its questions are written ones, so there is no code to verify")]
    solved = solutions(course, bundle.homes)
    rules = [rule for rule in bundle.rules if rule.id in assignment.manifest.tasks and rule.hidden]
    bring_authors_answers(course, bundle, rules)
    with Judge(bundle, guard="off") as judge:  # the author's code may read the course's folder
        remarks = list(_ends(course, judge, solved, Options(rules_only=rules_only, on_progress=on_progress)))
        remarks += [Remark(False, text) for text in data_and_packages.missing_packages(course, bundle)]
        remarks += [Remark(False, f"{path} belongs to no task") for path in course.stray_files()]
        for rule in rules:
            remarks += RuleVerifier(course, judge, rule, secrets, on_progress).remarks()
        for agent in bundle.whole_agents:
            if rules_only:
                remarks.append(Remark(True, f"{agent.id}: its styles and mistakes are left out by --rules-only"))
            else:
                remarks += agent_verification.remarks(course, judge, agent, solved, on_progress)
        return remarks


def _ends(course: Course, judge: Judge, solved: dict[str, str], options: Options) -> Iterator[Remark]:
    result = judge.grade(of_sources(solved), options)
    shortfalls = "".join(f"\n{task.id}: {task.feedback()}" for task in result.tasks if task.went_wrong)
    yield Remark(result.passed, f"the reference gets {result.score}/{result.max_score}{shortfalls}")
    stubs = {name: source for name, source in judge.bundle.modules.items() if name in course.modules}
    result = judge.grade(of_sources(stubs), options)
    yield Remark(result.score == 0, f"the stubs get {result.score}")
