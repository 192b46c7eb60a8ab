"""`grade submit`: packs just the work."""

import zipfile
from pathlib import Path

from grader.errors import Refusal
from grader.formats import storage
from grader.formats.archives import zipped
from grader.handin.files import PACK_COMMENT, gather
from grader.judge import Judge


def pack(judge: Judge, handout: Path, out: Path) -> tuple[list[str], list[str]]:
    """Write the files that the answers come from. Return their names, and what could not be read."""
    if out.exists() and not _is_a_pack(out):
        raise Refusal(f"{out} was not made by `grade submit`, and would be overwritten. Move it, or use --out.")
    gathered = gather(handout)
    gathered.uploads = [upload for upload in gathered.uploads if not upload.superseded]
    with judge.sit(gathered) as sitting:
        used = {file.path for file in sitting.answers.files(list(judge.bundle.points))}
        problems = sitting.answers.problems
    if not used:
        raise Refusal(" ".join(["There is nothing to hand in: no task has been started.", *problems]))
    files = {upload.path: upload.data for upload in gathered.uploads if upload.path in used}
    storage.write(out, zipped(files, PACK_COMMENT))
    return sorted(files), problems


def _is_a_pack(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.comment == PACK_COMMENT
    except zipfile.BadZipFile:
        return False
