"""A student's own page: their score, the steps that led to it, and the feedback on each task."""

from dataclasses import replace
from typing import Any

import bs4

from grader.classroom.facts.history import StoredHistory
from grader.classroom.facts.kinds import Terms
from grader.classroom.grading.grade import Grade
from grader.classroom.identity import Person
from grader.classroom.tables import shown
from grader.classroom.views import excerpts
from grader.classroom.views.markup import for_a_phone, with_code
from grader.reports import templating


def contents(grade: Grade, terms: Terms, history: StoredHistory) -> dict[str, Any]:
    """What the template needs."""
    wrong = [task for task in grade.result.tasks if task.went_wrong] if grade.result else []
    code = history.stored(grade.result_name).code if wrong else []
    return {
        "terms": terms,
        "grade": grade,
        "result": grade.result,
        "excerpts": {task.id: excerpts.of(task, code) for task in wrong},
        "is_shared": False,
        "for_a_phone": for_a_phone,
        "with_code": with_code,
        "shown": shown,
    }


def render(grade: Grade, terms: Terms, history: StoredHistory) -> str:
    return templating.render("classroom/views/feedback.html", **contents(grade, terms, history))


def of_work_alone(grade: Grade, terms: Terms, history: StoredHistory, readers: str) -> str:
    """A page that others may read, with nothing that is one student's own: no lateness, extension or override."""
    steps = [step for step in grade.steps if not step.is_personal]
    shared = replace(grade, person=Person("", readers), score=grade.raw, steps=steps)
    shared.state = "partial" if grade.is_partial else grade.state
    return templating.render("classroom/views/feedback.html", **contents(shared, terms, history) | {"is_shared": True})


def as_text(page: str) -> str:
    soup = bs4.BeautifulSoup(page, "html.parser")
    for variant in soup.select(".narrow"):
        variant.decompose()
    blocks = []
    for tag in soup.select("h1, h2, h3, p, li, pre, table"):
        if tag.find_parent(["li", "table"]):
            continue
        if tag.name == "pre" or "typed" in tag.get_attribute_list("class"):
            blocks.append(tag.get_text().rstrip())
        elif tag.get("id") == "steps":
            steps = [[cell.get_text() for cell in row.select("td")] for row in tag.select("tr")[1:]]
            blocks.append("\n".join(f"{text} (Score: {score})" if score else text for text, score in steps))
        elif tag.name == "table":
            rows = [[" ".join(cell.get_text().split()) for cell in row.select("td")] for row in tag.select("tr")]
            blocks.append("\n".join("  ".join(row).rstrip() for row in rows if row))
        else:
            blocks.append(" ".join(tag.get_text().split()))
    return "\n\n".join(blocks) + "\n"
