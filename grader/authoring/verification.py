"""`grade verify`: puts right and wrong answers through the same judge that students meet."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import msgspec

from grader.authoring.assembly import assemble, solutions
from grader.authoring.course import Assignment, Course, find_assignment
from grader.authoring.mutation import mutants
from grader.formats.bundle import Bundle, Rule
from grader.formats.manifest import Manifest
from grader.formats.result import Result, Task
from grader.judge import grading
from grader.judge.options import OnProgress, Options
from grader.judge.session import Session, within_pytest
from grader.judge.sitting import of_sources
from grader.sandbox.launcher import Launcher
from grader.text import listed

SECRET = "verify"  # fixed, so that a verification can be repeated
MUTANT_SECONDS = 3


class Finding(NamedTuple):
    ok: bool
    text: str


def assignments(name: str | None) -> list[tuple[Course, Assignment]]:
    """The one named, or all of the course's and one more that gathers the tasks in none of them."""
    if name:
        return [find_assignment(name)]
    course = Course()
    own = course.roots[0]
    found = [each for each in course.assignments.values() if each.path.is_relative_to(own)]
    if rest := [task for task in course.unassigned if course.task_folders[task].is_relative_to(own)]:
        found.append(Assignment("unassigned", own / "assignments", Manifest(dict.fromkeys(rest, 10))))
    return [(course, each) for each in found]


def verify(course: Course, assignment: Assignment, rules_only: bool, on_progress: OnProgress) -> list[Finding]:
    bundle = assemble(course, assignment, SECRET)
    bundle.preload.append("grader.authoring.course")
    with Launcher(bundle) as launcher:

        def body(session: Session[Any]) -> list[Finding]:
            verifier = _Verifier(course, bundle, session, launcher, on_progress)
            findings = list(verifier.ends(rules_only))
            for rule in bundle.rules:
                if rule.id in assignment.manifest.tasks and rule.hidden:
                    findings += [*verifier.mistakes(rule), *verifier.mutants(rule)]
            return findings

        return within_pytest(bundle, body)


class _Verifier:
    def __init__(
        self, course: Course, bundle: Bundle, session: Session[Any], launcher: Launcher, on_progress: OnProgress
    ) -> None:
        self.course, self.bundle, self.on_progress = course, bundle, on_progress
        self.grade = partial(grading.grade, session, launcher)
        self.solved = solutions(course, (rule.id for rule in bundle.rules))

    def ends(self, rules_only: bool) -> Iterator[Finding]:
        options = Options(rules_only=rules_only, on_progress=self.on_progress)
        result = self.grade(of_sources(self.solved, self.bundle), options)
        yield Finding(result.passed, f"the reference gets {result.score}/{result.max_score}{_shortfalls(result)}")
        stubs = {name: source for name, source in self.bundle.modules.items() if name in self.course.modules}
        result = self.grade(of_sources(stubs, self.bundle), options)
        yield Finding(result.score == 0, f"the stubs get {result.score}")

    def one(self, rule: Rule, sources: dict[str, str], bundle: Bundle) -> Task:
        return self.grade(of_sources(sources, bundle), Options((rule.id,))).tasks[0]

    def mistakes(self, rule: Rule) -> Iterator[Finding]:
        known, sound = rule.public.mistakes, True
        for index, mistake in enumerate(known):
            self.on_progress(f"{rule.id}'s mistakes", (index + 1) / len(known))
            source = (
                "from grader.authoring.course import known_mistake\n"
                f"{rule.id} = known_mistake({str(self.course.roots[0])!r}, {rule.id!r}, {index})"
            )
            task = self.one(rule, {"mistake": source}, self.bundle)
            if _passes_in_public(task):
                complaint = "passes the public checks"
            elif task.mistake != mistake.id:
                complaint = f"is named {task.mistake}" if task.mistake else f"is not named:\n{task.feedback()}"
            else:
                continue
            sound = False
            yield Finding(False, f"{rule.id}: the mistake {mistake.id} {complaint}")
        if sound:
            count = len({mistake.id for mistake in known})
            yield Finding(True, f"{rule.id}: {count} known mistakes in {len(known)} spellings are caught and named")

    def mutants(self, rule: Rule) -> Iterator[Finding]:
        with self.course.importable():
            excuses = self.course.task(rule.id).equivalents
        quick = msgspec.structs.replace(self.bundle, seconds=min(self.bundle.seconds, MUTANT_SECONDS))
        made = list(mutants(self.course.modules[rule.module], rule.id))
        survivors = []
        for index, mutant in enumerate(made):
            self.on_progress(f"{rule.id}'s mutants", (index + 1) / len(made))
            if _passes_in_public(self.one(rule, self.solved | {rule.module: mutant.source}, quick)):
                survivors.append(mutant.change)
        yield Finding(True, f"{rule.id}: {len(made) - len(survivors)} of {len(made)} mutants are caught")
        for change in survivors:
            if change in excuses:
                yield Finding(True, f"{rule.id}: equivalent: {change} ({excuses[change]})")
            else:
                yield Finding(False, f"{rule.id}: a mutant survives: {change}")
        if stale := excuses.keys() - set(survivors):
            yield Finding(False, f"{rule.id}: listed as equivalent, but not a survivor: {listed(sorted(stale))}")


def _passes_in_public(task: Task) -> bool:
    """A grader error catches nothing."""
    return all(check.status in ("passed", "grader_error") for check in task.checks if not check.hidden)


def _shortfalls(result: Result) -> str:
    return "".join(f"\n{task.id}: {task.feedback()}" for task in result.tasks if task.went_wrong)
