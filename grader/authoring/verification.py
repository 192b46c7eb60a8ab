"""`grade verify`: puts right and wrong answers through the same judge that students meet."""

from collections.abc import Iterator
from typing import NamedTuple

from grader.authoring.assembly import assemble, solutions
from grader.authoring.course import Assignment, Course, find_assignment
from grader.authoring.mutation import Mutant, mutants
from grader.formats.bundle import Rule
from grader.formats.manifest import Manifest
from grader.formats.result import Result, Task
from grader.handin.reading import of_sources
from grader.judge import Judge
from grader.judge.options import OnProgress, Options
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
    with Judge(bundle, guard="off") as judge:  # a known mistake is imported from the course's folder
        verifier = _Verifier(course, judge, on_progress)
        findings = list(verifier.ends(rules_only))
        for rule in bundle.rules:
            if rule.id in assignment.manifest.tasks and rule.hidden:
                findings += [*verifier.mistakes(rule), *verifier.mutants(rule)]
        return findings


class _Verifier:
    def __init__(self, course: Course, judge: Judge, on_progress: OnProgress) -> None:
        self.course, self.judge, self.bundle, self.on_progress = course, judge, judge.bundle, on_progress
        self.solved = solutions(course, self.bundle.homes)

    def ends(self, rules_only: bool) -> Iterator[Finding]:
        options = Options(rules_only=rules_only, on_progress=self.on_progress)
        result = self.judge.grade(of_sources(self.solved), options)
        yield Finding(result.passed, f"the reference gets {result.score}/{result.max_score}{_shortfalls(result)}")
        stubs = {name: source for name, source in self.bundle.modules.items() if name in self.course.modules}
        result = self.judge.grade(of_sources(stubs), options)
        yield Finding(result.score == 0, f"the stubs get {result.score}")

    def one(self, rule: Rule, sources: dict[str, str], seconds: float | None = None) -> Task:
        return self.judge.grade(of_sources(sources), Options((rule.id,), seconds=seconds)).tasks[-1]

    def mistakes(self, rule: Rule) -> Iterator[Finding]:
        known, sound = rule.public.mistakes, True
        for index, mistake in enumerate(known):
            self.on_progress(f"{rule.id}'s mistakes", (index + 1) / len(known))
            source = (
                "from grader.authoring.course import known_mistake\n"
                f"{rule.id} = known_mistake({str(self.course.roots[0])!r}, {rule.id!r}, {index})"
            )
            task = self.one(rule, {"mistake": source})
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

    def _with_mutant(self, rule: Rule, mutant: Mutant) -> dict[str, str]:
        imported = self.course.closure([rule.module])
        return {name: self.solved[name] for name in imported} | {rule.module: mutant.source}

    def mutants(self, rule: Rule) -> Iterator[Finding]:
        with self.course.importable():
            excuses = self.course.task(rule.id).equivalents
        made = list(mutants(self.course.modules[rule.module], rule.id))
        survivors = []
        for index, mutant in enumerate(made):
            self.on_progress(f"{rule.id}'s mutants", (index + 1) / len(made))
            if _passes_in_public(self.one(rule, self._with_mutant(rule, mutant), MUTANT_SECONDS)):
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
