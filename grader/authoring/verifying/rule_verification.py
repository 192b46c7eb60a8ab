"""Tries one rule with every answer that its author has: right styles, known mistakes and mutants.

Each meets the public cases, and then the hidden cases of many secrets. The verdicts must all agree.
"""

import time
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from grader.authoring import parallel
from grader.authoring.records.recorder import Recorder
from grader.authoring.sources.course import Course
from grader.authoring.verifying import range_verification, review
from grader.authoring.verifying.mutation import mutants
from grader.formats.bundle import Bundle, Rule
from grader.formats.points import Points
from grader.formats.records import Suite
from grader.formats.result import TaskResult
from grader.handin.reading import of_sources
from grader.judge import Judge, kinds
from grader.judge.options import Options
from grader.judge.rules.examination import RuleExamination
from grader.judge.scoring import scored
from grader.text import listed

SECRETS = 10
FULL = 2  # the points of a verdict, so that half is whole too
_AUTHORS = "authors_answers"
_VERDICTS: dict[Points | None, str] = {None: "no grade", 0: "no points", 1: "half the points", 2: "full points"}
# A mutant may never end. It is given this many times as long for one case as the reference takes on average.
PATIENCE, LEAST_SECONDS = 30, 0.3


class Remark(NamedTuple):
    ok: bool
    text: str


class Candidate(NamedTuple):
    """An answer to try."""

    kind: Literal["reference", "right answer", "mistake", "mutant"]
    name: str
    sources: dict[str, str]
    place: str = ""  # of a mutant, with its changed line

    def __str__(self) -> str:
        return " ".join(filter(None, ["the", self.kind, self.name, self.place and f"({self.place})"]))


class Verdicts(NamedTuple):
    public: TaskResult
    hidden: list[Points | None]  # the score with each secret


def with_authors_answers(course: Course, bundle: Bundle, rules: list[Rule]) -> Bundle:
    """Its workers start with these tasks' mistakes and right styles loaded."""
    source = (
        "from grader.authoring.sources.course import authors_tasks\n"
        f"TASKS = authors_tasks({str(course.roots[0])!r}, {[rule.id for rule in rules]!r})"
    )
    return replace(bundle, modules=bundle.modules | {_AUTHORS: source}, preload=[*bundle.preload, _AUTHORS])


class RuleVerifier:
    """It holds only plain data, so one process can make it and others can try its candidates."""

    def __init__(self, course: Course, rule: Rule, secrets: int) -> None:
        self.rule = rule
        with course.importable():
            recorder = Recorder(course, rule.id)
            with course.blame(recorder.file):
                self._faults = [*review.faults_of_cases(recorder), *review.faults_of_checks(rule.checks)]
                self._faults += review.faults_of_parts(recorder)
            public, self._exact_strata = recorder.suite(None), recorder.exact_strata
            timed = parallel.mapped(lambda number: _timed_suite(recorder, number), range(secrets), fewest_each=3)
            self._suites = [suite for suite, _ in timed]
            hidden = {f"secret {number}'s hidden case": suite for number, suite in enumerate(self._suites, 1)}
            with course.blame(recorder.file):
                self._faults += range_verification.faults(recorder, {"public case": public} | hidden)
        each_case = sum(seconds for _, seconds in timed) / sum(len(suite.records) for suite in self._suites)
        self._mutant_seconds = max(LEAST_SECONDS, PATIENCE * each_case)
        self._excuses = recorder.task.equivalents
        self.candidates = list(_candidates(course, rule, [style.__name__ for style in recorder.task.styles]))

    def verdicts_on(self, candidate: Candidate, judge: Judge) -> Verdicts:
        task = self.rule.id
        options = Options(
            verdict_only=candidate.kind in ("reference", "mutant"),
            seconds=self._mutant_seconds if candidate.kind == "mutant" else None,
        )
        with judge.sit(of_sources(candidate.sources), options) as sitting:
            examinations = kinds.examinations(sitting)
            examination = examinations.of(task, RuleExamination)
            public = scored(task, FULL, judge.run_checks(examinations, task, hidden=False))
            hidden = []
            for examination.other_hidden in self._suites:
                hidden.append(scored(task, FULL, judge.run_checks(examinations, task, hidden=True)).score)
        return Verdicts(public, hidden)

    def remarks(self, verdicts: Sequence[Verdicts]) -> list[Remark]:
        """Given the verdicts on each of its candidates."""
        tried = list(zip(self.candidates, verdicts, strict=True))

        def outcomes(kind: str) -> list[tuple[Candidate, TaskResult]]:
            return [(candidate, each.public) for candidate, each in tried if candidate.kind == kind]

        found = [
            *(Remark(False, fault) for fault in self._faults),
            *self._on_guards(),
            *_on_styles(outcomes("right answer")),
            *_on_mistakes(outcomes("mistake")),
            *_on_mutants(outcomes("mutant"), self._excuses),
            *_on_agreement(tried, len(self._suites)),
        ]
        return [Remark(remark.ok, f"{self.rule.id}: {remark.text}") for remark in found]

    def _on_guards(self) -> Iterator[Remark]:
        if self._exact_strata:
            where = listed([f"where {words}" for words in sorted(self._exact_strata)])
            yield Remark(True, f"no guard is allowed for {where}, since a known mistake would pass for one")
        elif any(record.guard_room for record in self.rule.public.records):
            yield Remark(True, "a guard such as + 1e-8 passes, with a note where it shows")


def _timed_suite(recorder: Recorder, number: int) -> tuple[Suite, float]:
    start = time.process_time()
    return recorder.suite(f"verify {number}"), time.process_time() - start


def _candidates(course: Course, rule: Rule, styles: list[str]) -> Iterator[Candidate]:
    def authors_answer(place: str) -> dict[str, str]:
        """A hand-in of the function at this place in the author's Task."""
        return {"answer": f"import {_AUTHORS}\n{rule.id} = {_AUTHORS}.TASKS[{rule.id!r}].{place}"}

    homes = {course.homes[task] for task in [rule.id, *rule.builds_on]}
    solved = {name: course.modules[name].source for name in homes}
    yield Candidate("reference", "", solved)
    for index, name in enumerate(styles):
        yield Candidate("right answer", name, authors_answer(f"styles[{index}]"))
    for index, mistake in enumerate(rule.public.mistakes):
        yield Candidate("mistake", mistake.id, authors_answer(f"mistakes[{index}].function"))
    module = course.modules[rule.module]
    for mutant in mutants(module, rule.id):
        place = f"{module.path.name}, line {mutant.line}: {mutant.changed}"
        yield Candidate("mutant", mutant.change, solved | {rule.module: mutant.source}, place)


def _on_styles(styles: list[tuple[Candidate, TaskResult]]) -> list[Remark]:
    faults = [f"{style} fails:\n{outcome.feedback()}" for style, outcome in styles if outcome.score != FULL]
    return _faults_or(faults, f"{len(styles)} other right answers pass") if styles else []


def _on_mistakes(mistakes: list[tuple[Candidate, TaskResult]]) -> list[Remark]:
    faults = []
    for mistake, outcome in mistakes:
        if _survives(outcome):
            faults.append(f"{mistake} passes the public checks")
        elif not outcome.mistake:
            faults.append(f"{mistake} is not named:\n{outcome.feedback()}")
        elif outcome.mistake != mistake.name:
            faults.append(f"{mistake} is named {outcome.mistake}")
    count = len({mistake.name for mistake, _ in mistakes})
    return _faults_or(faults, f"{count} known mistakes in {len(mistakes)} spellings are caught and named")


def _on_mutants(made: list[tuple[Candidate, TaskResult]], excuses: dict[str, str]) -> Iterator[Remark]:
    survivors = [mutant for mutant, outcome in made if _survives(outcome)]
    yield Remark(True, f"{len(made) - len(survivors)} of {len(made)} mutants are caught")
    for mutant in survivors:
        if mutant.name in excuses:
            yield Remark(True, f"equivalent: {mutant.name} ({excuses[mutant.name]})")
        else:
            yield Remark(False, f"a mutant survives: {mutant.name}\n          {mutant.place}")
    if stale := excuses.keys() - {mutant.name for mutant in survivors}:
        yield Remark(False, f"listed as equivalent, but not a survivor: {listed(sorted(stale))}")


def _on_agreement(tried: list[tuple[Candidate, Verdicts]], secrets: int) -> list[Remark]:
    faults = []
    for candidate, (public, hidden) in tried:
        if others := [score for score in hidden if score != public.score]:
            faults.append(
                f"{candidate} gets {_VERDICTS[public.score]} from the public cases, but {_VERDICTS[others[0]]} from "
                f"the hidden ones of {len(others)} of {secrets} secrets. "
                "If it is wrong, add a stratum that always shows its fault; if it is right, allow for it"
            )
    return _faults_or(faults, f"public and hidden verdicts agree on {len(tried)} answers, over {secrets} secrets")


def _faults_or(faults: list[str], all_is_well: str) -> list[Remark]:
    return [Remark(False, fault) for fault in faults] or [Remark(True, all_is_well)]


def _survives(outcome: TaskResult) -> bool:
    """A grader error catches nothing."""
    return all(check.status in ("passed", "grader_error") for check in outcome.checks)
