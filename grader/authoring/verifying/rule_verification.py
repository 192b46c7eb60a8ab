"""Tries one rule with every answer that its author has: right styles, known mistakes and mutants.

Each meets the public cases, and then the hidden cases of many secrets. The verdicts must all agree.
"""

import time
from collections.abc import Iterator
from typing import NamedTuple

from grader.authoring.records.recorder import Recorder
from grader.authoring.sources.course import Course
from grader.authoring.verifying import range_verification, review
from grader.authoring.verifying.mutation import mutants
from grader.formats.bundle import Bundle, Rule
from grader.formats.points import Points
from grader.formats.result import TaskResult
from grader.handin.reading import of_sources
from grader.judge import Judge, kinds
from grader.judge.options import OnProgress, Options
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


def bring_authors_answers(course: Course, bundle: Bundle, rules: list[Rule]) -> None:
    """Have the workers start with these tasks' mistakes and right styles loaded."""
    bundle.modules[_AUTHORS] = (
        "from grader.authoring.sources.course import authors_tasks\n"
        f"TASKS = authors_tasks({str(course.roots[0])!r}, {[rule.id for rule in rules]!r})"
    )
    bundle.preload.append(_AUTHORS)


class RuleVerifier:
    def __init__(self, course: Course, judge: Judge, rule: Rule, secrets: int, on_progress: OnProgress) -> None:
        self._course, self._judge, self._rule, self._on_progress = course, judge, rule, on_progress
        homes = {course.homes[task] for task in [rule.id, *rule.builds_on]}
        self._solved = {name: course.modules[name].source for name in homes}
        self._disagreements: list[str] = []
        self._tried = 0
        with course.importable():
            recorder = Recorder(course, rule.id)
            self._task = recorder.task
            with course.blame(recorder.file):
                self._faults = [*review.faults_of_cases(recorder), *review.faults_of_checks(rule.checks)]
                self._faults += review.faults_of_parts(recorder)
            public = recorder.suite(None)
            start = time.process_time()
            self._suites = [recorder.suite(f"verify {number}") for number in range(secrets)]
            each_case = (time.process_time() - start) / sum(len(suite.records) for suite in self._suites)
            hidden = {f"secret {number}'s hidden case": suite for number, suite in enumerate(self._suites, 1)}
            with course.blame(recorder.file):
                self._faults += range_verification.faults(recorder, {"public case": public} | hidden)
            self._exact_strata = recorder.exact_strata
        self._mutant_seconds = max(LEAST_SECONDS, PATIENCE * each_case)

    def remarks(self) -> Iterator[Remark]:
        found = [Remark(False, fault) for fault in self._faults]
        found += [*self._guards(), *self._styles(), *self._mistakes(), *self._mutants()]
        found += [Remark(False, each) for each in self._disagreements]
        if not self._disagreements:
            text = f"public and hidden verdicts agree on {self._tried} answers, over {len(self._suites)} secrets"
            found.append(Remark(True, text))
        return (Remark(remark.ok, f"{self._rule.id}: {remark.text}") for remark in found)

    def _try(self, what: str, sources: dict[str, str], options: Options) -> TaskResult:
        """Return the public outcome, and note if any secret's differs from it."""
        task = self._rule.id
        with self._judge.sit(of_sources(sources), options) as sitting:
            examinations = kinds.examinations(sitting)
            examination = examinations.of(task, RuleExamination)
            public = scored(task, FULL, self._judge.run_checks(examinations, task, hidden=False))
            hidden = []
            for examination.other_hidden in self._suites:
                hidden.append(scored(task, FULL, self._judge.run_checks(examinations, task, hidden=True)).score)
        self._tried += 1
        if others := [score for score in hidden if score != public.score]:
            self._disagreements.append(
                f"{what} gets {_VERDICTS[public.score]} from the public cases, but {_VERDICTS[others[0]]} from the "
                f"hidden ones of {len(others)} of {len(hidden)} secrets. "
                "If it is wrong, add a stratum that always shows its fault; if it is right, allow for it"
            )
        return public

    def _authors_answer(self, place: str) -> dict[str, str]:
        """A hand-in of the function at this place in the author's Task."""
        return {"answer": f"import {_AUTHORS}\n{self._rule.id} = {_AUTHORS}.TASKS[{self._rule.id!r}].{place}"}

    def _guards(self) -> Iterator[Remark]:
        if self._exact_strata:
            where = listed([f"where {words}" for words in sorted(self._exact_strata)])
            yield Remark(True, f"no guard is allowed for {where}, since a known mistake would pass for one")
        elif any(record.guard_room for record in self._rule.public.records):
            yield Remark(True, "a guard such as + 1e-8 passes, with a note where it shows")

    def _styles(self) -> Iterator[Remark]:
        self._try("the reference", self._solved, Options(verdict_only=True))
        failed = False
        for index, style in enumerate(self._task.styles):
            what = f"the right answer {style.__name__}"
            outcome = self._try(what, self._authors_answer(f"styles[{index}]"), Options())
            if outcome.score != FULL:
                failed = True
                yield Remark(False, f"{what} fails:\n{outcome.feedback()}")
        if self._task.styles and not failed:
            yield Remark(True, f"{len(self._task.styles)} other right answers pass")

    def _mistakes(self) -> Iterator[Remark]:
        known, sound = self._rule.public.mistakes, True
        for index, mistake in enumerate(known):
            self._on_progress(f"{self._rule.id}'s mistakes", (index + 1) / len(known))
            what = f"the mistake {mistake.id}"
            outcome = self._try(what, self._authors_answer(f"mistakes[{index}].function"), Options())
            if _survives(outcome):
                complaint = "passes the public checks"
            elif outcome.mistake != mistake.id:
                complaint = f"is named {outcome.mistake}" if outcome.mistake else f"is not named:\n{outcome.feedback()}"
            else:
                continue
            sound = False
            yield Remark(False, f"{what} {complaint}")
        if sound:
            count = len({mistake.id for mistake in known})
            yield Remark(True, f"{count} known mistakes in {len(known)} spellings are caught and named")

    def _mutants(self) -> Iterator[Remark]:
        module, excuses = self._course.modules[self._rule.module], self._task.equivalents
        made = list(mutants(module, self._rule.id))
        options = Options(verdict_only=True, seconds=self._mutant_seconds)
        survivors = []
        for index, mutant in enumerate(made):
            self._on_progress(f"{self._rule.id}'s mutants", (index + 1) / len(made))
            place = f"{module.path.name}, line {mutant.line}: {mutant.changed}"
            sources = self._solved | {self._rule.module: mutant.source}
            if _survives(self._try(f"the mutant {mutant.change} ({place})", sources, options)):
                survivors.append((mutant.change, place))
        yield Remark(True, f"{len(made) - len(survivors)} of {len(made)} mutants are caught")
        for change, place in survivors:
            if change in excuses:
                yield Remark(True, f"equivalent: {change} ({excuses[change]})")
            else:
                yield Remark(False, f"a mutant survives: {change}\n          {place}")
        if stale := excuses.keys() - {change for change, _ in survivors}:
            yield Remark(False, f"listed as equivalent, but not a survivor: {listed(sorted(stale))}")


def _survives(outcome: TaskResult) -> bool:
    """A grader error catches nothing."""
    return all(check.status in ("passed", "grader_error") for check in outcome.checks)
