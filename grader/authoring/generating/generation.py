"""`grade generate`: builds everything in memory, searches it for leaks, and only then writes."""

import secrets
from pathlib import Path

from grader.authoring.bundling.assembly import assemble, public_part
from grader.authoring.generating import leaks, output, release_id, written
from grader.authoring.generating.handout import handout_files, texts_of
from grader.authoring.generating.notebooks import notebook
from grader.authoring.sources.course import Assignment, Course
from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.formats.archives import under, zipped
from grader.formats.bundle import Bundle
from grader.platforms import classroom50, gradescope, installable_kit


def generate(course: Course, assignment: Assignment, out: Path) -> Bundle:
    output.ours_in(out)  # so that a refusal comes before the work
    earlier = _earlier(out, assignment.name)
    # Generating again keeps the secret, and so the hidden cases and every score.
    private = assemble(course, assignment, earlier.secret if earlier else secrets.token_hex(16))
    private.tasks += written.questions(assignment)
    public = public_part(private)
    texts = texts_of(course, assignment, public)
    kit = installable_kit.files(public)
    release_id.stamp(private, release_id.release_id(public, texts, kit))
    private.changed_since = release_id.changes_since(earlier and public_part(earlier), public_part(private))
    if private.questions:
        private.prose = written.prose(handout_files(course, public_part(private), texts, kit), private, earlier)
    public = public_part(private)
    handout = handout_files(course, public, texts, kit)
    handout |= release_id.listing(handout, public)
    for_classroom50 = classroom50.files(kit, handout[bundles.IN_HANDOUT.as_posix()])

    published = under("handout", handout) | under("classroom50", for_classroom50)
    leaks.search(course, course.withheld_by(assignment), published, private.secret, private.questions)

    bundle_file = bundles.sealed(private)
    autograder = under("classroom50", for_classroom50) | {
        bundles.IN_AUTOGRADER.as_posix(): bundle_file,
        "gradescope.zip": zipped(gradescope.files(kit, private)),
        f"{assignment.name}-solved.ipynb": notebook(private, texts, course.sources(solved=course.homes)),
    }
    files = under("handout", handout) | under("autograder", autograder)
    output.write(out, files | {"handout.zip": zipped(under(assignment.name, handout))})
    return private


def _earlier(out: Path, name: str) -> Bundle | None:
    path = out / "autograder" / bundles.IN_AUTOGRADER
    earlier = bundles.read(path) if path.is_file() else None
    if earlier and earlier.assignment != name:
        raise Refusal(f"{out} holds {earlier.assignment}, whose bundle and secret would be lost. Choose another --out.")
    return earlier
