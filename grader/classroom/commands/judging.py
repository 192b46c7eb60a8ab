"""Gives each hand-in of a class a result under today's conditions, unless history/ already holds one."""

from collections.abc import Callable
from concurrent.futures import Future

from grader.classroom.commands.new_handins import has_full_result
from grader.classroom.commands.pools import Pool
from grader.classroom.downloads import Download
from grader.classroom.downloads.items import Submission
from grader.classroom.facts import history
from grader.classroom.facts.kinds import Fact, Graded
from grader.classroom.facts.record import ClassRecord, Dossier
from grader.classroom.folder import GradedFolder
from grader.classroom.views.publishing import student_folder
from grader.errors import Refusal
from grader.formats import storage
from grader.formats.bundle import Bundle
from grader.formats.result import Result
from grader.handin.files import Gathered
from grader.judge.failsafe import faulted


class Judging:
    def __init__(
        self,
        folder: GradedFolder,
        bundle: Bundle,
        pool: Pool,
        conditions: bytes,
        rules_only: bool,
        shows_first_results: bool,
    ) -> None:
        """With `shows_first_results`, a student who has no result.json yet gets one as soon as it is there."""
        self.graded = self.faults = self.without_files = 0
        self._folder, self._history, self._bundle = folder, folder.history, bundle
        self._pool, self._conditions = pool, conditions
        self._rules_only, self._shows_first_results = rules_only, shows_first_results
        self._running: dict[Future[Result], tuple[list[Dossier], str, Gathered]] = {}
        self._facts: list[Fact] = []

    def grade(
        self,
        record: ClassRecord,
        download: Download | None,
        submissions: dict[str, Submission],
        on_progress: Callable[[float], None],
    ) -> list[Fact]:
        """Return the results that the record does not have yet. Only a few hand-ins are in memory at a time."""
        handins = record.by_handin()
        width = self._pool.width()
        for count, dossiers in enumerate(handins, start=1):
            files = dossiers[0].handin.files
            if download and files and files in submissions and not self._history.has_files(files):
                self._history.keep_files(files, download.gather(submissions[files]))
            is_past_rules = self._rules_only and all(has_full_result(dossier, record) for dossier in dossiers)
            if not self._history.has_files(files):
                self.without_files += not dossiers[0].handin.is_missing
            elif not is_past_rules:
                self._begin(dossiers, files)
            while len(self._running) > 2 * width:
                self._collect()
                width = self._pool.width()
            on_progress((count - len(self._running)) / len(handins))
        while self._running:
            self._collect()
            on_progress(1 - len(self._running) / len(handins))
        return self._facts

    def _begin(self, dossiers: list[Dossier], files: str) -> None:
        name = history.result_name(files, self._conditions)
        if result := self._history.result(name):
            self._note(dossiers, name, result)
        else:
            gathered = self._history.files(files)
            self._running[self._pool.submit(gathered)] = dossiers, name, gathered
            self.graded += 1

    def _collect(self) -> None:
        for future in self._pool.wait(list(self._running)):
            dossiers, name, gathered = self._running.pop(future)
            try:
                result = future.result()
            except Refusal:
                raise
            except Exception as error:
                result = faulted(self._bundle, error)
            self.faults += result.score is None
            self._note(dossiers, self._history.keep_result(name, gathered, result, self._bundle), result)
            first = student_folder(self._folder.path, dossiers[0].person.id) / "result.json"
            if self._shows_first_results and not dossiers[0].results and not first.exists():
                storage.write_json(first, result)

    def _note(self, dossiers: list[Dossier], name: str, result: Result) -> None:
        def has_it(dossier: Dossier) -> bool:
            since = dossier.results[dossier.results_before :]
            return bool(since) and (since[-1].result, since[-1].score) == (name, result.score)

        if students := [dossier.person.id for dossier in dossiers if not has_it(dossier)]:
            self._facts.append(Graded.of(students, dossiers[0].handin.work, name, result))
