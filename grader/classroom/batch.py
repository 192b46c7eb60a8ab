"""`grade batch`. Each result is saved as it arrives, with a digest of what it came from.

So a run that is killed loses nothing, and the next grades only what has no current result.
"""

import contextlib
import hashlib
import re
import secrets
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

import grader
from grader.classroom import downloads, grades, pages, policy, pools, tables
from grader.classroom.downloads.items import Submission
from grader.classroom.grades import Grade
from grader.classroom.judges import Brief
from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.formats import storage
from grader.formats.bundle import Bundle
from grader.formats.result import Result
from grader.handin.files import Gathered, gather_entries
from grader.judge.running import faulted


@dataclass
class Job:
    submissions: Path
    autograder: Path
    out: Path
    rules_only: bool = False
    trusted: bool = False
    jobs: int = 1
    scheduler: str | None = None


@dataclass
class Report:
    grades: list[Grade]
    graded: int  # hand-ins graded in this run, as opposed to reused
    faults: int  # those of them on which the grader failed
    moved: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def folder_of(student: str) -> str:
    """A folder name that is safe, and the student's own even where case does not count."""
    safe = re.sub(r"[^a-z0-9_@.-]", "_", student.lower())[:60].strip(".")
    return (
        safe
        if safe == student
        else f"{safe}-{hashlib.sha256(student.encode(errors='backslashreplace')).hexdigest()[:8]}"
    )


def run(job: Job, on_progress: Callable[[float], None]) -> Report:
    path = bundles.find_private(job.autograder)
    bundle = bundles.read(path)
    own_files = {f"{rule.module}.py" for rule in bundle.rules}
    if job.out.resolve() == job.submissions.resolve():
        raise Refusal("--out must not be the folder of submissions.")
    with contextlib.ExitStack() as stack:
        download = stack.enter_context(downloads.opened(job.submissions, own_files, [job.out, job.autograder]))
        job.out.mkdir(parents=True, exist_ok=True)
        try:
            stack.enter_context(FileLock(job.out / ".lock", timeout=0))
        except Timeout:
            raise Refusal(f"Another `grade batch` is writing to {job.out}.") from None
        before = _earlier_scores(job.out, bundle)
        rules = policy.load(job.out, bundle)
        private = None if job.trusted else [str(each.resolve()) for each in (job.submissions, job.autograder, job.out)]
        brief = Brief(secrets.token_hex(8), path.read_bytes(), job.rules_only, private)
        with pools.dask(brief, job.scheduler) if job.scheduler else pools.local(brief, job.jobs) as pool:
            report = Report([], *_grade_all(download.submissions, pool, brief, bundle, job.out, on_progress))

        report.grades = [grade for submission in download.submissions for grade in _raw_grades(submission, job.out)]
        report.notes = grades.settle(report.grades, rules)
        report.grades.sort(key=lambda grade: (grade.person.name or grade.person.id).casefold())
        _compare(report, before)
        pages.write_all(job.out, bundle, report.grades, report.notes)
        about = {
            "assignment": bundle.assignment,
            "source": download.source,
            "checked": "rules only" if job.rules_only else "all",
        }
        grades.write(job.out, report.grades, bundle.points, about)
    return report


def _conditions(brief: Brief) -> bytes:
    """A digest of everything but the hand-in on which a result depends, the judge's own code included."""
    digest = hashlib.sha256(repr((brief.rules_only, brief.private is None)).encode() + brief.bundle)
    for part in ("handin", "judge", "worker", "worlds"):
        for path in sorted(Path(grader.__file__).with_name(part).glob("*.py")):
            digest.update(path.read_bytes())
    return digest.digest()


def _grade_all(
    submissions: list[Submission],
    pool: pools.Pool,
    brief: Brief,
    bundle: Bundle,
    out: Path,
    on_progress: Callable[[float], None],
) -> tuple[int, int]:
    conditions = _conditions(brief)
    running: dict[Future[Result], tuple[Submission, str]] = {}
    graded = faults = finished = 0

    def collect() -> None:
        nonlocal faults, finished
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            submission, digest = running.pop(future)
            try:
                result = future.result()
            except Refusal:
                raise
            except Exception as error:
                result = faulted(bundle, error)
            result.graded_from = digest
            faults += result.score is None
            for person in submission.people:
                storage.write_json(pages.result_path(out, folder_of(person.id)), result)
            finished += 1
            on_progress(finished / len(submissions))

    width = pool.width()
    for submission in submissions:
        gathered = _gather(submission)
        digest = hashlib.sha256(conditions + msgspec.msgpack.encode(gathered)).hexdigest()
        if all(_is_current(pages.result_path(out, folder_of(person.id)), digest) for person in submission.people):
            finished += 1
            on_progress(finished / len(submissions))
            continue
        running[pool.submit(gathered)] = submission, digest
        graded += 1
        while len(running) > 2 * width:  # only a few are in memory at a time
            collect()
            width = pool.width()
    while running:
        collect()
    return graded, faults


def _gather(submission: Submission) -> Gathered:
    try:
        return gather_entries(submission.entries())
    except OSError as error:
        return Gathered([], [f"The hand-in cannot be read: {error.strerror}."])


def _is_current(path: Path, digest: str) -> bool:
    try:
        result = storage.parse_json(path.read_bytes(), Result, path)
    except (FileNotFoundError, Refusal):
        return False
    return result.graded_from == digest and result.score is not None


def _raw_grades(submission: Submission, out: Path) -> list[Grade]:
    result = pages.read_result(out, folder_of(submission.people[0].id))
    attention = [*submission.doubts, *result.problems]
    if result.score is None:
        attention.append("No grade: the grader failed on it. Run the batch again.")
    if slow := [task.id for task in result.tasks if task.status == "timed_out"]:
        attention.append(f"It ran out of time in {', '.join(slow)}.")
    missed = [task.id for task in result.tasks if task.threshold is not None and task.status == "failed"]
    if missed and not result.leaderboard:  # in tuning, missing is ordinary
        attention.append(f"Its rules pass, and yet it failed {', '.join(missed)}.")
    if lacking := [task.id for task in result.tasks if task.mistake == "missing_import"]:
        attention.append(f"An import is missing in {', '.join(lacking)}.")
    scores = {task.id: None if task.status == "skipped" else task.score for task in result.tasks}
    raw = result.score if submission.parts else None
    return [
        Grade(person, folder_of(person.id), raw, scores, submission.submitted, submission.flagged_late, list(attention))
        for person in submission.people
    ]


def _earlier_scores(out: Path, bundle: Bundle) -> dict[str, dict[str, str]]:
    """The rows of the last finished run."""
    path = out / grades.FILE
    if not path.exists():
        return {}
    rows = grades.read(path)
    if others := {row["assignment"] for row in rows} - {bundle.assignment}:
        raise Refusal(f"{path} holds the grades of {min(others) or 'something else'}. Choose another --out.")
    return {tables.same_id(row["student"]): row for row in rows}


def _compare(report: Report, before: dict[str, dict[str, str]]) -> None:
    for grade in report.grades:
        earlier, now = before.pop(grade.keys[0], None), grades.shown(grade.score)
        if earlier and earlier["score"].replace(",", ".") != now:
            who = " ".join(filter(None, [grade.person.id, grade.person.name]))
            report.moved.append(f"{who}: {earlier['score'] or 'no grade'} -> {now or 'no grade'}")
    if before:
        gone = ", ".join(f"{row['student']} ({row['score'] or 'no grade'})" for row in before.values())
        report.notes.append(f"In the last run but not in this download, so no longer in {grades.FILE}: {gone}.")
