"""`grade submit`: packs just the work."""

import re
import zipfile
from pathlib import Path

from grader.errors import Refusal
from grader.formats import release, storage, written
from grader.formats.archives import zipped
from grader.formats.bundle import Bundle
from grader.handin.files import PACK_COMMENT, Upload, gather
from grader.judge import Judge
from grader.judge.homework.copies import Copies

_OF_EVERY_HANDOUT = {"README.md", "pyproject.toml", "requirements.txt"}
_HAS_RUN = re.compile(rb'"execution_count":\s*\d')
_MOST_NAMED = 20


def pack(judge: Judge, handout: Path, out: Path) -> tuple[list[str], list[str]]:
    """Write the files that the answers come from. Return their names, and what could not be read."""
    if out.exists() and not _is_a_pack(out):
        raise Refusal(f"{out} was not made by `grade submit`, and would be overwritten. Move it, or use --out.")
    gathered = gather(handout)
    gathered.uploads = [upload for upload in gathered.uploads if not upload.superseded]
    with judge.sit(gathered) as sitting:
        used = {file.path for file in sitting.answers.files(list(judge.bundle.points))}
        used |= {file.path for file in Copies(sitting).files} if judge.bundle.homework else set()
        used |= sitting.written.paths
        written_problems = [each for found in sitting.written.answers.values() for each in found.problems]
        problems = sitting.answers.problems + written_problems
    if not used:
        raise Refusal(" ".join(["There is nothing to hand in: no task has been started.", *problems]))
    files = {upload.path: upload.data for upload in gathered.uploads if upload.path in used}
    storage.write(out, zipped(files, PACK_COMMENT))
    return sorted(files), problems


def left_out(bundle: Bundle, handout: Path, packed: list[str]) -> str:
    """The student's own files that are not among `packed`, as a list to show. Empty if there are none."""
    listing = handout / release.IN_HANDOUT
    texts = storage.parse_json(listing.read_bytes(), release.Release, listing).texts if listing.is_file() else {}
    uploads = [upload for upload in gather(handout).uploads if not upload.superseded and upload.path not in packed]
    paths = [upload.path for upload in uploads if not _is_as_handed_out(upload, bundle, texts)]
    # A folder of training runs would crowd out a report.
    names = sorted(
        {"runs/" if path.startswith("runs/") else path for path in paths}, key=lambda path: ("/" in path, path)
    )
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _is_as_handed_out(upload: Upload, bundle: Bundle, texts: dict[str, str]) -> bool:
    if upload.path == f"{bundle.assignment}.ipynb":
        return not _HAS_RUN.search(upload.data)
    if upload.path in [written.path_of(question.id) for question in bundle.questions]:
        return True  # it is empty, or it would be in the pack
    if upload.data == bundle.data.get(upload.path):
        return True
    given = texts.get(upload.path, bundle.modules.get(upload.path.removesuffix(".py")))
    return upload.path in _OF_EVERY_HANDOUT if given is None else upload.data.split() == given.encode().split()


def _is_a_pack(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.comment == PACK_COMMENT
    except zipfile.BadZipFile:
        return False
