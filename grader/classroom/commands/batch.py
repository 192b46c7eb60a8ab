"""`grade batch` and `grade regrade`.

Each result is saved as it arrives, so a run that is killed loses nothing. No grade changes until the end, when all that
the run has learned is added to the facts in one step.
"""

import contextlib
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from grader.classroom import downloads
from grader.classroom.commands import containers, pools, restoring
from grader.classroom.commands.judging import Judging
from grader.classroom.commands.new_handins import HowToTake, NewHandIns
from grader.classroom.downloads import Download
from grader.classroom.facts import kinds
from grader.classroom.facts.kinds import BatchRun, Fact, Terms
from grader.classroom.facts.record import ClassRecord, Dossier
from grader.classroom.folder import GradedFolder, WithTable
from grader.classroom.gradebooks import layout
from grader.classroom.grading import falls, handin_times
from grader.classroom.grading.calculation import ClassGrades
from grader.classroom.identity import Person
from grader.classroom.judges import Brief
from grader.classroom.staff import files
from grader.classroom.views import grades_table, last_shown, publishing
from grader.classroom.views.copying import finding, flags
from grader.classroom.views.publishing import Published
from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.formats.bundle import Bundle
from grader.formats.points import added, shown
from grader.judge.cache_key import digest
from grader.judge.options import processors
from grader.text import counted

MOST_JOBS = 16  # by default


@dataclass
class BatchJob:
    submissions: Path | None  # None to grade the hand-ins that the folder has kept
    autograder: Path
    out: Path
    rules_only: bool = False
    trusted: bool = False
    container: bool = False
    jobs: int | None = None  # by default, one for each processor
    scheduler: str | None = None
    source: str | None = None  # the platform, where the download's names leave it unclear
    table: Path | None = None  # Moodle's worksheet, or Canvas's gradebook
    # Only for a regrade:
    is_regrade: bool = False  # a person is shown who would lose, and agrees to it by applying it
    preview: bool = False  # grade, but change no grade and no page
    keep_higher: bool | None = None  # None keeps the folder's setting
    only_this_download: bool = False
    restore: tuple[str, ...] = ()  # students who get back other files: the download's, or else their earlier ones

    @property
    def as_a_regrade(self) -> list[str]:
        """The options with which `grade regrade` does the same."""
        given = {"--submissions": self.submissions, "--autograder": self.autograder}
        options = {**given, "--source": self.source, "--worksheet": self.table}
        return [word for option, value in options.items() if value for word in (option, str(value))]


@dataclass
class BatchReport:
    published: Published
    graded: int  # hand-ins graded in this run, as opposed to reused
    faults: int  # those of them on which the grader failed
    absent: list[Person] = field(default_factory=list)  # from the download, and so kept as they were


def again(graded: Path, submissions: Path | None, autograder: Path | None, restore: tuple[str, ...]) -> BatchJob:
    """A regrade of this folder, with another download or autograder if one is given."""
    record = GradedFolder.existing(graded).record()
    last = record.batches[-1]
    if not autograder and not (last.autograder and Path(last.autograder).exists()):
        raise Refusal(f"The autograder is not at {last.autograder or 'a known place'}. Name it with --autograder.")
    job = BatchJob(submissions, autograder or Path(last.autograder), graded, is_regrade=True, restore=restore)
    job.rules_only = all(batch.rules_only for batch in record.batches)
    if submissions or restore:
        return job
    if last.download and Path(last.download).exists():
        job.submissions, job.source = Path(last.download), last.source
    elif not all(each.handin.files or each.handin.is_missing for each in record.dossiers.values()):
        raise Refusal(f"The download is not at {last.download or 'a known place'}. Name it with --submissions.")
    return job


def run(job: BatchJob, on_progress: Callable[[float], None], tell: Callable[[str], None] = print) -> BatchReport:
    """`tell` shows the user a line while the batch is running."""
    path = bundles.find_private(job.autograder)
    bundle_file = path.read_bytes()
    bundle = bundles.parse_private(bundle_file, path)
    with contextlib.ExitStack() as stack:
        download = _open_download(job, bundle, stack)
        folder = GradedFolder.for_batch(job.out, bundle.assignment)
        stack.enter_context(folder.locked())
        stored = folder.record()
        taken = WithTable(stored, [])
        if job.table:
            source = stored.source if stored.source != "folder" or not download else download.source
            taken = folder.with_table(stored, layout.read(job.table), source, is_agreed=job.is_regrade)
        base = taken.record
        restored = restoring.whose(folder.grades(base), job.restore) if job.restore else {}
        how = HowToTake(job.rules_only, job.only_this_download, restored, taken.worksheet)
        handins = download and NewHandIns(download, base, folder.history, how)
        received = handins.facts if handins else restoring.from_history(base, restored, folder.history)
        chosen: list[Fact] = [kinds.Restored(students=list(restored))] if restored else []
        planned = base.plus([*_setting(job, bundle, base, None if restored else download), *received, *chosen])
        files.create_missing(job.out, planned.terms)
        expected = folder.grades(planned)  # so that a bad row in a staff's file is refused before the wait
        if not job.is_regrade:
            folder.refuse_falls(stored, base, _with_new_files(stored, expected), job.as_a_regrade)

        folder.history.keep_model_figures(bundle.questions)
        pool, conditions = _start_judges(job, bundle, bundle_file, tell, stack)
        judging = Judging(folder, bundle, pool, conditions, job.rules_only, shows_first_results=not job.is_regrade)
        results = judging.grade(planned, download, handins.submissions if handins else {}, on_progress)
        if download:
            download.check_unchanged()

        news = [*planned.facts[len(base.facts) :], *results, *_agreement(job, planned, results, restored)]
        published = _conclude(job, folder, bundle, stored, base, news)
    published.remarks += taken.notes
    if judging.without_files:
        published.remarks.append(
            f"{counted(judging.without_files, 'hand-in')} could not be graded again, since an earlier release did "
            "not keep the files. Run the batch on the whole download."
        )
    return BatchReport(published, judging.graded, judging.faults, handins.absent if handins else [])


def _open_download(job: BatchJob, bundle: Bundle, stack: contextlib.ExitStack) -> Download | None:
    if job.submissions is None:
        return None
    if job.out.resolve() == job.submissions.resolve():
        raise Refusal("--out must not be the folder of submissions.")
    own_files = {part for file in bundle.files_to_edit for part in file.split("/")}
    folder = GradedFolder(job.out)
    folder.upgrade()
    names = folder.record().canvas_names
    if job.table and (book := layout.read(job.table)).platform == "canvas":
        names |= book.names_by_id()
    return stack.enter_context(
        downloads.opened(job.submissions, own_files, [job.out, job.autograder], job.source, names)
    )


def _with_new_files(stored: ClassRecord, expected: ClassGrades) -> set[str]:
    def is_new(dossier: Dossier) -> bool:
        earlier = stored.dossiers.get(dossier.person.id)
        return earlier is None or not earlier.handin.is_same_upload(dossier.handin)

    return {grade.person.id for grade in expected.grades if grade.dossier and is_new(grade.dossier)}


def _setting(job: BatchJob, bundle: Bundle, record: ClassRecord, download: Download | None) -> list[Fact]:
    """What is new about the assignment, the places, and the choice to keep higher scores."""
    terms = Terms(
        assignment=bundle.assignment,
        points=bundle.points,
        maximum=added(bundle.points.values()),
        due=bundle.due,
        time_zone=bundle.time_zone,
        late=bundle.late,
        questions=[replace(question, model_figures={}) for question in bundle.questions],
    )
    keep_higher = record.keep_higher if job.keep_higher is None else job.keep_higher
    if keep_higher and record.terms.scale != terms.scale:
        raise Refusal(
            f"The assignment was out of {shown(record.terms.maximum)} and is now out of {shown(terms.maximum)}, or a "
            "written question's points have changed. So the higher of two scores cannot be kept. "
            "Use `grade regrade --no-keep-higher`."
        )
    autograder = str(job.autograder.resolve())
    if download:
        batch = BatchRun(download=str(download.path.resolve()), autograder=autograder, source=download.source)
        batch.notes = download.notes
    else:
        batch = replace(record.batches[-1], autograder=autograder)
    batch.rules_only = job.rules_only
    facts: list[Fact] = [] if record.all_terms[-1:] == [terms] else [terms]
    facts += [] if record.batches[-1:] == [batch] else [batch]
    return facts if keep_higher == record.keep_higher else [*facts, kinds.KeepHigher(is_on=keep_higher)]


def _start_judges(
    job: BatchJob, bundle: Bundle, bundle_file: bytes, tell: Callable[[str], None], stack: contextlib.ExitStack
) -> tuple[pools.Pool, bytes]:
    """The pool, and a digest of the conditions under which it grades."""
    hidden = [str(each.resolve()) for each in (job.submissions, job.autograder, job.out) if each]
    brief = Brief(secrets.token_hex(8), bundle_file, job.rules_only, None if job.trusted else hidden)
    conditions = digest(bundle_file, job.rules_only, is_confined=not job.trusted)
    if job.scheduler:
        return stack.enter_context(pools.dask(brief, job.scheduler, tell)), conditions
    jobs = job.jobs or min(processors(), MOST_JOBS)
    if job.container:
        brief.command, brief.private = containers.judge_command(bundle, tell), []
        conditions += repr(brief.command[1:]).encode()  # which names the image
        jobs = job.jobs or min(jobs, containers.MOST_JOBS)
    return stack.enter_context(pools.local(brief, jobs)), conditions


def _agreement(job: BatchJob, planned: ClassRecord, results: list[Fact], restored: dict[str, str]) -> list[Fact]:
    """Whoever restores one student's files has not agreed to anyone else's lower result."""
    if restored:
        return [kinds.Agreed(students=list(restored))]
    is_open = any(each.results_agreed < len(each.results) for each in planned.dossiers.values())
    return [kinds.Agreed()] if job.is_regrade and (results or is_open) else []


def _refuse_falls(
    job: BatchJob, folder: GradedFolder, base: ClassRecord, before: ClassGrades | None, after: ClassGrades
) -> None:
    """One lower result can wait by itself. New points, questions or late rules cannot apply to only some students."""
    lines = falls.by_a_batch(before, after) if before else []
    if lines or (before is None and base.terms != after.record.terms):
        cause = "The assignment has changed" if base.terms != after.record.terms else "The same files get new results"
        cause += f", and grades {'would' if lines else 'may'} fall, so none was changed."
        raise folder.refusal_of_falls(cause, lines, job.as_a_regrade)


def _conclude(
    job: BatchJob, folder: GradedFolder, bundle: Bundle, stored: ClassRecord, base: ClassRecord, news: list[Fact]
) -> Published:
    """`base` is what is `stored`, with any table from the platform."""
    # The staff's files are read against the old facts first: a new row is about what its writer could see.
    before = folder.grades_if_any(base)
    noticed = handin_times.before_a_download(before.noticed, before.grades, base) if before else []
    after = folder.grades(base.plus([*noticed, *news]))
    if base.dossiers and not job.is_regrade:
        _refuse_falls(job, folder, base, before, after)

    shown_last = last_shown.read(job.out)
    # The list of who gains and loses must not depend on a view.
    if not shown_last.rows and (settled := folder.grades_if_any(stored) if stored.worksheets else before):
        shown_last.rows = grades_table.shown_rows(settled)
    published = Published(after, last_shown.changes(shown_last, after))
    if base.dossiers and (old := base.terms.maximum) != (new := after.record.terms.maximum):
        published.remarks.append(f"The earlier scores are out of {shown(old)}, and the new ones out of {shown(new)}.")
    if not job.preview:
        with publishing.on_its_own(job.out / flags.FILE, published.failures):
            finding.write(job.out, after.grades, folder.history, bundle, job.autograder)
        published.add_notes_of(folder.commit(stored, after))
    return published
