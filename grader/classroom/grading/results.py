"""Which of a hand-in's results counts."""

from collections.abc import Callable

from grader.classroom import concerns
from grader.classroom.concerns import Concern
from grader.classroom.facts.kinds import Graded, Scale
from grader.classroom.facts.record import ClassRecord, Dossier
from grader.classroom.grading.grade import Grade, GradeStep
from grader.formats.result import Result


def usable(dossier: Dossier, scale: Scale) -> dict[int, Graded]:
    """The scores for the present files, by their place among all results. A full one puts every partial one aside."""
    found = {
        place: each
        for place, each in enumerate(dossier.results)
        if each.work == dossier.handin.work and each.scale == scale and each.score is not None
    }
    return {place: each for place, each in found.items() if not each.is_partial} or found


def _best(dossier: Dossier, found: dict[int, Graded], keep_higher: bool) -> Graded:
    """The highest since a person last agreed to one, or with `keep_higher` the highest of all."""
    last_agreed = max((place for place in found if place < dossier.results_agreed), default=0)
    first = 0 if keep_higher else min(max(last_agreed, dossier.results_before), max(found))
    newest_first = [each for place, each in reversed(found.items()) if place >= first]
    return max(newest_first, key=lambda each: each.score or 0)


def apply(grade: Grade, record: ClassRecord, result_named: Callable[[str], Result | None]) -> None:
    dossier = grade.dossier
    if dossier is None or dossier.handin.is_missing:
        grade.steps.append(GradeStep("No hand-in was in the download."))
        return
    if dossier.passed_over:
        grade.concerns.append(dossier.passed_over)
    found = usable(dossier, record.terms.scale)
    tries = [each for each in dossier.results if each.work == dossier.handin.work]
    failure = tries[-1] if tries and tries[-1].score is None else None
    counting = _best(dossier, found, record.keep_higher) if found else failure
    grade.result = result_named(counting.result) if counting else None
    if counting is None or grade.result is None:
        grade.steps.append(GradeStep("The hand-in has no result yet."))
        grade.concerns.append(_without_result(counting))
        return

    grade.result_name = counting.result
    grade.tasks = {task.id: None if task.status == "skipped" else task.score for task in grade.result.tasks}
    grade.concerns += concerns.about_result(grade.result)
    if not found:
        grade.steps.append(GradeStep(grade.result.headline))
        return
    grade.raw = grade.score = counting.score
    grade.is_partial = counting.is_partial
    grade.state = "partial" if counting.is_partial else "final"
    grade.steps.append(_checks_step(grade.result, counting))
    _compare(grade, counting, found[max(found)], record.keep_higher)
    if failure:
        cause = "The grader failed when it graded this again, so the earlier result still counts."
        grade.concerns.append(Concern(cause, "Run the batch again."))


def _without_result(lost: Graded | None) -> Concern:
    if lost:
        cause = f"Its result, history/{lost.result}.json, is missing or damaged. It gave {lost.score}."
        return Concern(cause, "Run the batch again, or restore that file from a backup.", blocks=True)
    cause = "It has no result for the assignment as it is now."
    return Concern(cause, "Run the batch on a download that holds it.", blocks=True)


def _checks_step(result: Result, graded: Graded) -> GradeStep:
    checked = graded.scale.maximum - sum(graded.scale.written.values())
    if not graded.is_partial:
        return GradeStep(f"The checks gave {graded.score} of {checked}.", graded.score)
    skipped = sum(task.max_score for task in result.tasks if task.status == "skipped")
    return GradeStep(
        f"Only the rules were graded, and they gave {graded.score} of {checked - skipped}. The tasks that train an "
        f"agent, worth {skipped}, were not run, so this is not a final score.",
        graded.score,
    )


def _compare(grade: Grade, counting: Graded, newest: Graded, keep_higher: bool) -> None:
    if newest.score == counting.score:
        return
    if keep_higher:
        grade.kept_over = newest.score
        grade.steps.append(GradeStep(f"A regrade gave the checks {newest.score}. The earlier, higher result is kept."))
    else:
        grade.held_over = newest.score
        cause = f"The same files now get {newest.score} from the checks. The earlier {counting.score} still counts."
        step = "Accept the lower result in `grade mark` or with `grade regrade --apply`, or add --keep-higher to that."
        grade.concerns.append(Concern(cause, step))
