"""Finds the figures that one answer shows, and gives each a name of ours."""

import base64
import contextlib
import hashlib
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import PurePosixPath
from urllib.parse import unquote

from grader.formats import written
from grader.formats.written import MEDIA_TYPES, Figure
from grader.handin.files import MAX_DATA_BYTES, MAX_DATA_FILE_BYTES, Upload

MAX_FIGURES = 50
_DATA_URL = re.compile(r"data:(?P<type>[\w/+]+);base64,(?P<content>.*)", re.DOTALL)
# Windows writes a zip's names in a code page of its region, and does not say which.
_ZIP_CODE_PAGES = ("gbk", "big5", "shift_jis", "cp949", "cp866", "cp850", "cp852", "cp1252")


def suffix_of(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def _comparable(path: str) -> str:
    return unicodedata.normalize("NFC", path).lower()


class FilesByName:
    def __init__(self, uploads: list[Upload]) -> None:
        self._named: dict[str, list[Upload]] = defaultdict(list)
        for upload in uploads:
            self._named[_comparable(posixpath.basename(upload.path))].append(upload)

    def locate(self, target: str, home: Upload) -> Upload | None:
        """The file at that path from the answer. Failing that, the one file of that name, if there is just one."""
        path = unquote(target).replace("\\", "/")
        folder = posixpath.dirname(_comparable(home.path))
        spellings = map(_comparable, _spellings(posixpath.basename(path)))
        namesakes = next(filter(None, map(self._named.get, spellings)), [])
        for start in (folder, posixpath.dirname(folder)):
            for upload in namesakes:
                if _comparable(upload.path) == posixpath.normpath(posixpath.join(start, _comparable(path))):
                    return upload
        namesakes = [each for each in namesakes if each.superseded == home.superseded] or namesakes
        return namesakes[0] if len({each.data for each in namesakes}) == 1 else None


def _spellings(name: str) -> list[str]:
    """The name, and then what it is called if the answer, the zip or both were saved in a code page."""
    found = [name]
    for page in () if name.isascii() else _ZIP_CODE_PAGES:
        for read_as in ("cp1252", "latin-1"):
            with contextlib.suppress(UnicodeError):
                found.append(name.encode(read_as).decode(page))
        for meant in {name, found[-1]}:
            with contextlib.suppress(UnicodeError):
                found += [meant.encode(page).decode("cp437"), meant.encode(page).decode(errors="replace")]
    return found


class Gallery:
    """The figures of one answer."""

    def __init__(self, files: FilesByName, warn: Callable[[str], None]) -> None:
        self._files, self._warn = files, warn
        self.figures: dict[str, Figure] = {}  # by SHA-256
        self.contents: dict[str, bytes] = {}
        self.uploads: list[Upload] = []
        self.lacks_a_file = False

    def take_from(self, text: str, home: Upload, attachments: dict[str, str]) -> str:
        """The text, with each figure that was found under its name here."""

        @cache
        def rename(target: str, is_image: bool) -> str | None:
            name = target.removeprefix("attachment:")
            if inline := _DATA_URL.fullmatch(attachments.get(name) or attachments.get(unquote(name)) or target):
                return self._add_inline(inline["type"], inline["content"]) or "unreadable-figure"
            if "://" in target and not target.startswith("file:"):
                if is_image:
                    self._warn(f"shows {target[:100]}, which the marker's page will not fetch. Save it as a file.")
                return None
            return self._add_file(target, home) if is_image or suffix_of(target) in MEDIA_TYPES else None

        return written.with_figures(text, rename)

    def add_upload(self, upload: Upload) -> str | None:
        if suffix_of(upload.path) not in MEDIA_TYPES:
            self._warn(f"shows {upload.path}, which the marker cannot see. Save it as PNG, JPEG, GIF, SVG or PDF.")
        elif upload.is_too_large:
            limits = f"{MAX_DATA_FILE_BYTES >> 20} MB for one file and {MAX_DATA_BYTES >> 20} MB for all"
            self._warn(f"shows {upload.path}, which is past the limit of {limits}. Make it smaller.")
        else:
            self.uploads.append(upload)
            return self._add(suffix_of(upload.path), upload.data)
        return None

    def _add_inline(self, media_type: str, content: str) -> str | None:
        suffix = next((suffix for suffix, known in MEDIA_TYPES.items() if known == media_type), None)
        try:
            return self._add(suffix, base64.b64decode(content)) if suffix else None
        except ValueError:
            return None

    def _add_file(self, target: str, home: Upload) -> str | None:
        if upload := self._files.locate(target, home):
            return self.add_upload(upload)
        self.lacks_a_file = True
        self._warn(f"shows {target[:100]}, which is not in the hand-in. Put that file beside the answer.")
        return None

    def _add(self, suffix: str, content: bytes) -> str | None:
        digest = hashlib.sha256(content).hexdigest()
        if digest not in self.figures and len(self.figures) == MAX_FIGURES:
            self._warn(f"has over {MAX_FIGURES} figures, and the marker will see only that many.")
            return None
        figure = Figure(f"figure-{len(self.figures) + 1}{suffix}", MEDIA_TYPES[suffix], digest)
        self.contents[digest] = content
        return self.figures.setdefault(digest, figure).name
