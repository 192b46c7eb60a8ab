"""`grade submit`: packs just the work, then checks the pack itself."""

import zipfile
from pathlib import Path

from grader.errors import Refusal
from grader.formats import storage
from grader.formats.archives import zipped
from grader.formats.bundle import Bundle
from grader.formats.result import Result
from grader.handin.answers import HandIn
from grader.handin.files import PACK_COMMENT, gather
from grader.judge.options import Options
from grader.judge.running import grade_handin
from grader.sandbox.launcher import Launcher


def pack(handout: Path, bundle: Bundle, out: Path) -> tuple[list[str], list[str]]:
    """Write the files that the answers come from. Return their names, and what could not be read."""
    if out.exists() and not _is_a_pack(out):
        raise Refusal(f"{out} was not made by `grade submit`, and would be overwritten. Move it, or use --out.")
    gathered = gather(handout)
    gathered.uploads = [upload for upload in gathered.uploads if not upload.superseded]
    handin = HandIn(gathered, bundle)
    if not [answer for rule in bundle.rules for answer in handin.answers(rule.id) if answer.effort]:
        raise Refusal(" ".join(["There is nothing to hand in: no task has been started.", *handin.problems]))
    used = {file.path for file in handin.files}
    files = {upload.path: upload.data for upload in gathered.uploads if upload.path in used}
    storage.write(out, zipped(files, PACK_COMMENT))
    return sorted(files), handin.problems


def _is_a_pack(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.comment == PACK_COMMENT
    except zipfile.BadZipFile:
        return False


def check_pack(bundle: Bundle, path: Path, options: Options) -> Result:
    with Launcher(bundle) as launcher:
        handin = HandIn(gather(path), bundle)
        handin.without_extra_packages = True
        return grade_handin(launcher, handin, options)
