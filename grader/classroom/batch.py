"""`grade batch` and `grade regrade`. Each result is saved as it arrives, under a digest of what it came from.

So a run that is killed loses nothing, and the next grades only what has no current result.
"""

import contextlib
import secrets
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from grader.classroom import containers, downloads, grades, history, policy, pools, records, settling
from grader.classroom.copying import finding
from grader.classroom.downloads import Download
from grader.classroom.history import Grading
from grader.classroom.judges import Brief
from grader.classroom.marking import figures, sheets
from grader.classroom.records import HandIn, Record
from grader.classroom.settling import Settlement
from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.formats.bundle import Bundle
from grader.formats.result import Result
from grader.judge.conditions import digest
from grader.judge.options import processors
from grader.judge.running import faulted

MOST_JOBS = 16  # by default


@dataclass
class Job:
    submissions: Path
    autograder: Path
    out: Path
    rules_only: bool = False
    trusted: bool = False
    container: bool = False
    jobs: int | None = None  # by default, one for each processor
    scheduler: str | None = None
    source: str | None = None  # the platform, where the download's names leave it unclear
    worksheet: Path | None = None
    keep_higher: bool | None = None  # None keeps the folder's setting
    preview: bool = False  # grade, but change no grade and no page


@dataclass
class Report:
    settlement: Settlement
    graded: int  # hand-ins graded in this run, as opposed to reused
    faults: int  # those of them on which the grader failed


def again(graded: Path, submissions: Path | None, autograder: Path | None) -> Job:
    """The job that wrote this folder, with another download or autograder if one is given."""
    record = records.read(graded)
    job = Job(submissions or Path(record.download), autograder or Path(record.autograder), graded, record.rules_only)
    if not job.submissions.exists():
        raise Refusal(f"The download is no longer at {job.submissions}. Name it with --submissions.")
    job.source = None if submissions else record.source
    return job


def run(job: Job, on_progress: Callable[[float], None], tell: Callable[[str], None] = print) -> Report:
    """`tell` shows the user a line while the batch is running."""
    path = bundles.find_private(job.autograder)
    bundle_file = path.read_bytes()
    bundle = bundles.parse_private(bundle_file, path)
    own_files = {f"{module}.py" for module in bundle.homes.values()}
    if job.out.resolve() == job.submissions.resolve():
        raise Refusal("--out must not be the folder of submissions.")
    with contextlib.ExitStack() as stack:
        skip = [job.out, job.autograder]
        download = stack.enter_context(downloads.opened(job.submissions, own_files, skip, job.source))
        _prepare(job.out, bundle)
        stack.enter_context(records.locked(job.out))
        record = _record(job, bundle, download)
        settling.plan(job.out, record, job.worksheet)  # so that a bad policy file is refused before the wait

        private = None if job.trusted else [str(each.resolve()) for each in (job.submissions, job.autograder, job.out)]
        brief = Brief(secrets.token_hex(8), bundle_file, job.rules_only, private)
        conditions = digest(bundle_file, job.rules_only, is_confined=not job.trusted)
        jobs = job.jobs or min(processors(), MOST_JOBS)
        if not job.scheduler and job.container:
            brief.command, brief.private = containers.judge_command(bundle, tell), []
            conditions += repr(brief.command[1:]).encode()  # which names the image
            jobs = job.jobs or min(jobs, containers.MOST_JOBS)
        with pools.dask(brief, job.scheduler, tell) if job.scheduler else pools.local(brief, jobs) as pool:
            graded, faults = _grade_all(job, download, record, pool, conditions, bundle, on_progress)
        download.check_unchanged()

        settlement = settling.compute(job.out, record, job.worksheet)
        if not job.preview:
            finding.write(job.out, record, bundle, job.autograder)
            settling.write(job.out, settlement)
    return Report(settlement, graded, faults)


def _prepare(out: Path, bundle: Bundle) -> None:
    if (out / grades.FILE).exists():
        rows = grades.read(out / grades.FILE)
        if others := {row["assignment"] for row in rows} - {bundle.assignment}:
            other = min(others) or "something else"
            raise Refusal(f"{out / grades.FILE} holds the grades of {other}. Choose another --out.")
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not records.exists(out):  # only the first time, so that staff can share the folder on purpose
        out.chmod(0o700)
    policy.create_missing(out)
    if bundle.questions:
        (out / sheets.FOLDER).mkdir(exist_ok=True)


def _record(job: Job, bundle: Bundle, download: Download) -> Record:
    """The class as this download has it, with the names of each hand-in's earlier results."""
    earlier = records.read(job.out) if records.exists(job.out) else None
    attempts = {handin.people[0].id: handin.attempts for handin in earlier.handins} if earlier else {}
    keep_higher = bool(earlier and earlier.keep_higher) if job.keep_higher is None else job.keep_higher
    if keep_higher and earlier and earlier.maximum != sum(bundle.points.values()):
        raise Refusal(
            f"The assignment was out of {earlier.maximum} and is now out of {sum(bundle.points.values())}, so the "
            "higher of two scores cannot be kept. Use `grade regrade --no-keep-higher`."
        )
    handins = [
        HandIn(
            people=submission.people,
            submitted=submission.submitted,
            flagged_late=submission.flagged_late,
            doubts=submission.doubts,
            upload=submission.upload,
            is_missing=not submission.parts,
            attempts=list(attempts.get(submission.people[0].id, [])),
        )
        for submission in download.submissions
    ]
    return Record(
        assignment=bundle.assignment,
        points=bundle.points,
        due=bundle.due,
        late=bundle.late,
        source=download.source,
        download=str(job.submissions.resolve()),
        autograder=str(job.autograder.resolve()),
        rules_only=job.rules_only,
        keep_higher=keep_higher,
        notes=download.notes,
        questions=figures.keep_models(job.out, bundle.questions),
        handins=handins,
    )


def _grade_all(
    job: Job,
    download: Download,
    record: Record,
    pool: pools.Pool,
    conditions: bytes,
    bundle: Bundle,
    on_progress: Callable[[float], None],
) -> tuple[int, int]:
    """Give each hand-in of `record` a current result. Return how many were graded, and how many of those failed."""
    running: dict[Future[Result], Grading] = {}
    graded = faults = finished = 0

    def count_one() -> None:
        nonlocal finished
        finished += 1
        on_progress(finished / len(record.handins))

    def collect() -> None:
        nonlocal faults
        for future in pool.wait(list(running)):
            try:
                result = future.result()
            except Refusal:
                raise
            except Exception as error:
                result = faulted(bundle, error)
            running.pop(future).save(result, job.rules_only, show=not job.preview)
            faults += result.score is None
            count_one()

    width = pool.width()
    for submission, handin in zip(download.submissions, record.handins, strict=True):
        gathered = download.gather(submission)
        grading = history.begin(job.out, handin, gathered, conditions)
        if grading is None:
            count_one()
            continue
        running[pool.submit(gathered)] = grading
        graded += 1
        while len(running) > 2 * width:  # only a few are in memory at a time
            collect()
            width = pool.width()
    while running:
        collect()
    return graded, faults
