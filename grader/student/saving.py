"""The new bytes of a student's file that a command has changed."""

import contextlib

from grader.formats import storage


def saved_like(original: bytes, text: str) -> bytes:
    """With the original's line endings. A code page stays too, since its letters may have been read as another's."""
    original_text, encoding = storage.decode(original) or ("", "utf-8")
    if "\r\n" in original_text:
        text = text.replace("\n", "\r\n")
    if not encoding.startswith("utf"):
        with contextlib.suppress(UnicodeEncodeError):
            return text.encode(encoding)
    return text.encode()
