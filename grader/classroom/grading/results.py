"""Which of a hand-in's results counts."""

import shlex
from collections.abc import Callable
from pathlib import Path

from grader.classroom import concerns
from grader.classroom.concerns import Concern
from grader.classroom.facts.kinds import Graded, PassedOver, ResultScale
from grader.classroom.facts.record import ClassRecord, Dossier
from grader.classroom.grading.grade import Grade, GradeStep
from grader.classroom.tables import shown
from grader.formats.points import added
from grader.formats.result import Result


def usable(dossier: Dossier, scale: ResultScale) -> dict[int, Graded]:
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


def apply(grade: Grade, record: ClassRecord, result_named: Callable[[str], Result | None], folder: Path) -> None:
    dossier = grade.dossier
    if dossier is None or dossier.handin.is_missing:
        grade.steps.append(GradeStep("No hand-in was in the download."))
        return
    if dossier.passed_over:
        grade.concerns += _about_other_files(dossier.passed_over, grade.person.id, folder)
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
    if dossier.is_restored:
        grade.steps.append(GradeStep("The instructor chose which of the hand-ins counts."))
    _compare(grade, counting, found[max(found)], record.keep_higher)
    grade.concerns += _about_the_release(grade.result, counting, tries, result_named)
    if failure:
        cause = "The grader failed when it graded this again, so the earlier result still counts."
        grade.concerns.append(Concern(cause, "Run the batch again."))


def _about_other_files(other: PassedOver, student: str, folder: Path) -> list[Concern]:
    match other.why:
        case "missing":
            cause = "The latest export lists it but does not hold it, so its earlier hand-in counts."
            return [Concern(cause, "Export the submissions again.")]
        case "rules only":
            cause = "It has a newer hand-in, which --rules-only left aside. The score is that of the earlier one."
            return [Concern(cause, "Run the batch without --rules-only.")]
        case "replaced":
            name = Path(other.download).name
            cause = f"The download {name} holds files that the student has since replaced, so the later ones count."
            command = ["grade", "regrade", str(folder), "--restore", student, "--submissions", other.download]
            return [Concern(cause, f"If the earlier ones should count, use `{shlex.join(command)}`.")]
        case "restored":
            return []


def _about_the_release(
    result: Result, counting: Graded, tries: list[Graded], result_named: Callable[[str], Result | None]
) -> list[Concern]:
    """A correction cost nothing if the same files earned no more from the release with which they began."""
    if not _is_from_another_release(result) or not any(task.went_wrong for task in result.tasks):
        return []
    alike = [each for each in tries if each.score is not None and each.is_partial == counting.is_partial]
    own = [each for each in alike if (found := result_named(each.result)) and not _is_from_another_release(found)]
    higher = [each for each in own if each.share > counting.share]
    if own and not higher:
        return []
    cause = f"Its files are marked as release {result.handout_release}, and this handout is {result.release}."
    step = "If a correction cost it points, give an override"
    can_be_kept = any(each.scale == counting.scale for each in higher)
    step += ", or use `grade regrade --keep-higher`." if can_be_kept else "."
    return [Concern(cause, step, asks_for_a_score=True)]


def _is_from_another_release(result: Result) -> bool:
    return bool(result.release) and result.handout_release not in ("", result.release)


def _without_result(lost: Graded | None) -> Concern:
    if lost:
        cause = f"Its result, history/{lost.result}.json, is missing or damaged. It gave {shown(lost.score)}."
        return Concern(cause, "Run the batch again, or restore that file from a backup.", blocks=True)
    cause = "It has no result for the assignment as it is now."
    return Concern(cause, "Run the batch on a download that holds it.", blocks=True)


def _checks_step(result: Result, graded: Graded) -> GradeStep:
    checked = graded.scale.checked
    if not graded.is_partial:
        return GradeStep(f"The checks gave {shown(graded.score)} of {shown(checked)}.", graded.score)
    skipped = added(task.max_score for task in result.tasks if task.status == "skipped")
    return GradeStep(
        f"Only the rules were graded, and they gave {shown(graded.score)} of {shown(checked - skipped)}. The tasks "
        f"that train an agent, worth {shown(skipped)}, were not run, so this is not a final score.",
        graded.score,
    )


def _compare(grade: Grade, counting: Graded, newest: Graded, keep_higher: bool) -> None:
    if newest.score == counting.score:
        return
    now, earlier = shown(newest.score), shown(counting.score)
    if keep_higher:
        grade.kept_over = newest.score
        grade.steps.append(GradeStep(f"A regrade gave the checks {now}. The earlier, higher result is kept."))
    else:
        grade.held_over = newest.score
        cause = f"The same files now get {now} from the checks. The earlier {earlier} still counts."
        step = "Accept the lower result in `grade mark` or with `grade regrade --apply`, or add --keep-higher to that."
        grade.concerns.append(Concern(cause, step))
