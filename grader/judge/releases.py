"""Tells a student whose work began from another release of the handout than the one that grades it."""

from grader.formats.bundle import Bundle
from grader.formats.programs import Document
from grader.formats.release import STAMP
from grader.formats.result import Result
from grader.text import listed


def compare(result: Result, bundle: Bundle, documents: list[Document]) -> None:
    """Only the files that the answers came from count, and not an older copy that lies beside them."""
    graded = {file.path for file in result.files}
    texts = [document.text for document in documents if not graded or (document.writer or document.path) in graded]
    stamps = sorted({stamp for text in texts for stamp in STAMP.findall(text)})
    others = [stamp for stamp in stamps if stamp != bundle.release]
    result.release, result.handout_release = bundle.release, next(iter(others or stamps), "")
    if not others or not bundle.release:
        return
    changed = bundle.changed_since.get(others[0])
    what = f", in which {listed(changed)} changed" if changed else ""
    result.warnings.append(
        f"This work began from release {others[0]} of the handout, and was graded against release {bundle.release}"
        f"{what}. So `grade check` in that handout may give another score. Get the current handout, and run "
        "`grade update` on it: that keeps your work."
    )
