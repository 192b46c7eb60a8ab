"""`grade generate`: builds everything in memory, searches it for leaks, and only then writes."""

import secrets
from pathlib import Path
from typing import Protocol

from grader.authoring.bundling.assembly import public_part
from grader.authoring.generating import output, release_id, written
from grader.authoring.generating.handout import CourseMaterial
from grader.authoring.sources.course import Assignment, Course
from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.formats.archives import under, zipped
from grader.formats.bundle import Bundle
from grader.platforms import classroom50, gradescope, installable_kit


class Material(Protocol):
    """What an assignment is made from: a course and a manifest, or a master."""

    name: str

    def assemble(self, secret: str, earlier: Bundle | None) -> Bundle:
        """The private bundle. `earlier` is the one that it will replace."""

    def texts(self, public: Bundle) -> object:
        """What the handout says, beyond what its bundle holds."""

    def handout(self, public: Bundle, kit: dict[str, bytes]) -> dict[str, bytes]: ...

    def search(self, published: dict[str, bytes], private: Bundle) -> None:
        """Refuse if any of these files would give a solution away."""

    def solved(self, private: Bundle) -> dict[str, bytes]:
        """The handout with its solutions, for the instructor."""


def generate(course: Course, assignment: Assignment, out: Path) -> Bundle:
    return publish(CourseMaterial(course, assignment), out)


def publish(material: Material, out: Path) -> Bundle:
    output.ours_in(out)  # so that a refusal comes before the work
    earlier = _earlier(out, material.name)
    # Generating again keeps the secret, and so the hidden cases and every score.
    private = material.assemble(earlier.secret if earlier else secrets.token_hex(16), earlier)
    public = public_part(private)
    kit = installable_kit.files(public)
    release_id.stamp(private, release_id.release_id(public, material.texts(public), kit))
    private.changed_since = release_id.changes_since(earlier and public_part(earlier), public_part(private))
    if private.questions:
        private.prose = written.prose(material.handout(public_part(private), kit), private, earlier)
    public = public_part(private)
    handout = material.handout(public, kit)
    handout |= release_id.listing(handout, public)
    for_classroom50 = classroom50.files(kit, handout[bundles.IN_HANDOUT.as_posix()])
    material.search(under("handout", handout) | under("classroom50", for_classroom50), private)

    autograder = under("classroom50", for_classroom50) | {
        bundles.IN_AUTOGRADER.as_posix(): bundles.sealed(private),
        "gradescope.zip": zipped(gradescope.files(kit, private)),
    }
    files = under("handout", handout) | under("autograder", autograder | material.solved(private))
    output.write(out, files | {"handout.zip": zipped(under(material.name, handout))})
    return private


def _earlier(out: Path, name: str) -> Bundle | None:
    path = out / "autograder" / bundles.IN_AUTOGRADER
    earlier = bundles.read(path) if path.is_file() else None
    if earlier and earlier.assignment != name:
        raise Refusal(f"{out} holds {earlier.assignment}, whose bundle and secret would be lost. Choose another --out.")
    return earlier
