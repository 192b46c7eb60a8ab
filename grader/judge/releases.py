"""Tells a student whose work began from another release of the handout than the one that grades it."""

from grader.formats.bundle import Bundle
from grader.formats.programs import Document
from grader.formats.release import STAMP
from grader.formats.result import Result
from grader.text import listed


def compare(result: Result, bundle: Bundle, documents: list[Document]) -> None:
    """Only the files that the answers came from count, and not an older copy that lies beside them."""
    graded = {file.path for file in result.files}
    counted = [document for document in documents if not graded or (document.writer or document.path) in graded]
    stamps = sorted({stamp for document in counted for stamp in STAMP.findall(document.text)})
    others = [stamp for stamp in stamps if stamp != bundle.release]
    earlier = [stamp for stamp in others if stamp in bundle.changed_since]
    began_from = next(iter(earlier or others or stamps), "")
    result.release, result.handout_release = bundle.release, began_from
    if not others or not bundle.release:
        return
    if earlier:
        changed = bundle.changed_since[began_from]
        what = f", in which {listed(changed)} changed" if changed else ""
        result.warnings.append(
            f"This work began from release {began_from} of the handout, and was graded against release "
            f"{bundle.release}{what}. So `grade check` in that handout may give another score. To go on with it, "
            "get the current handout and run `grade update` on that: it keeps your work."
        )
        return
    # A stamp does not name its assignment, and a bundle knows only the releases that were generated into its folder.
    paths = sorted({each.writer or each.path for each in counted if began_from in STAMP.findall(each.text)})
    result.warnings.append(
        f"The comment in {listed(paths)} names release {began_from}. This was graded as {bundle.assignment}, release "
        f"{bundle.release}, which has no record of that one, so it may be another assignment's. Check that this is "
        f"the work that you meant to hand in. If it did begin from a handout of {bundle.assignment} and you want to "
        "go on with it, get the current one and run `grade update` on that."
    )
