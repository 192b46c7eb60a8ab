"""Shows a student their written answers as the marker will see them."""

import base64
import secrets
from pathlib import Path

from grader.errors import Refusal
from grader.formats import storage, written
from grader.formats.bundle import Bundle
from grader.formats.written import Figure
from grader.handin.files import gather
from grader.handin.written import composing
from grader.handin.written.signs import Questionnaire
from grader.reports import templating
from grader.reports.answers import rendering

IN_HANDOUT = Path("grading", written.PREVIEW_PAGE)  # nothing under grading/ is taken for the student's work


def as_html(bundle: Bundle, handin: Path) -> str:
    """Without scripts, so that a notebook can show it, and draw its maths."""
    if not bundle.questions:
        raise Refusal(f"{bundle.assignment} has no written questions.")
    gathered = gather(handin)
    if handin.is_dir():  # as `grade submit` would pack it
        gathered.uploads = [upload for upload in gathered.uploads if not upload.superseded]
    writing = composing.find(gathered, Questionnaire.of(bundle))
    contents = writing.contents

    def address_of(figure: Figure) -> str:
        return f"data:{figure.media_type};base64,{base64.b64encode(contents[figure.sha256]).decode()}"

    return templating.render(
        "student/templates/answers.html",
        questions=bundle.questions,
        writing=writing,
        problems=gathered.problems,
        drawn=lambda answer: rendering.as_html(answer, address_of),
        drawn_prompt=rendering.prompt_as_html,
    )


def write(bundle: Bundle, handin: Path, handout: Path) -> Path:
    """A page that needs no other file and no network."""
    page = templating.render(
        "student/templates/preview.html",
        assignment=bundle.assignment,
        answers=as_html(bundle, handin),
        assets={name: path.read_text("utf-8") for name, path in rendering.ASSETS.items()},
        nonce=secrets.token_hex(16),
    )
    storage.write(handout / IN_HANDOUT, page)
    return handout / IN_HANDOUT
