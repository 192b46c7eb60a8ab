"""The class's page as it is served, and a page for each student on which staff settle what needs a person."""

from collections.abc import Callable
from urllib.parse import urlencode

import flask
from werkzeug import Response

from grader.classroom.grading.grade import Grade
from grader.classroom.marking import staff_decisions
from grader.classroom.marking.marker import Marker
from grader.classroom.views import class_page, student_page
from grader.errors import Refusal
from grader.reports import templating
from grader.reports.answers import rendering

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"


def routes(marker: Marker, on_change: Callable[[], None]) -> flask.Blueprint:
    pages = flask.Blueprint("staff", __name__)

    @pages.after_request
    def add_policy(response: flask.Response) -> flask.Response:
        response.headers["Content-Security-Policy"] = _POLICY
        return response

    @pages.errorhandler(Refusal)
    def refuse(refusal: Refusal) -> tuple[str, int]:
        return templating.render("classroom/marking/refusal.html", why=str(refusal)), 409

    @pages.get("/class")
    def whole_class() -> str:
        return class_page.render(marker.folder.path, marker.graded(), _address)

    @pages.get("/student")
    def student() -> str:
        return _student(marker, flask.request.args.get("id", ""), is_saved="saved" in flask.request.args)

    @pages.post("/student")
    def decide() -> Response | tuple[str, int]:
        student, form = flask.request.args.get("id", ""), flask.request.form.to_dict()
        try:
            staff_decisions.carry_out(marker, student, form)
        except (Refusal, ValueError) as error:
            return _student(marker, student, error=str(error), typed=form), 409
        except OSError as error:
            why = f"{error.filename}: {error.strerror}. If a spreadsheet has it open, close it."
            return _student(marker, student, error=why, typed=form), 409
        on_change()
        is_still_there = any(grade.person.id == student for grade in marker.graded().grades)
        return flask.redirect(f"student?{urlencode({'id': student, 'saved': ''})}" if is_still_there else "class", 303)

    return pages


def _address(grade: Grade) -> str:
    return f"student?{urlencode({'id': grade.person.id})}"


def _marking_address(marker: Marker, grade: Grade) -> str:
    """Of the first task that waits for a mark or, failing that, the first that lost points."""
    tasks = [task for task in (grade.result.tasks if grade.result else []) if task.max_score]
    tasks.sort(key=lambda task: (grade.tasks.get(task.id) is not None, grade.tasks.get(task.id) == task.max_score))
    return f"marking#{tasks[0].id}/{marker.key_of(grade.owner)}" if tasks else ""


def _student(
    marker: Marker, student: str, is_saved: bool = False, error: str = "", typed: dict[str, str] | None = None
) -> str:
    """After an error, the forms hold what was `typed`."""
    graded = marker.graded()
    grade = staff_decisions.grade_of(graded, student)
    at = next(at for at, each in enumerate(graded.grades) if each is grade)
    following = next((each for each in graded.grades[at + 1 :] + graded.grades[:at] if each.concerns), None)
    code = marker.folder.history.stored(grade.result_name).code if grade.result else []
    return templating.render(
        "classroom/marking/student.html",
        **student_page.contents(grade, graded.record.terms, marker.folder.history),
        form=staff_decisions.form_for(grade, graded) | (typed or {}) | {"version": staff_decisions.version(grade)},
        seen={row.value for row in staff_decisions.seen_rows(grade, graded)},
        accepted=staff_decisions.if_accepted(marker, grade),
        on_the_clock=f"in {graded.staff.stated_clock}" if graded.staff.stated_clock else "with its offset from UTC",
        group=[each for each in graded.grades if each.owner and each.owner == grade.owner and each is not grade],
        code=[(each.label, rendering.coloured(each.text)) for each in code],
        marking=_marking_address(marker, grade),
        following=following,
        address=_address,
        is_saved=is_saved,
        error=error,
    )
