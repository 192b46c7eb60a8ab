"""Reading and writing the files that people keep."""

import contextlib
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from grader.errors import Refusal
from grader.text import without_root

T = TypeVar("T")
Migration = Callable[[dict[str, Any]], dict[str, Any]]


def write(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step, so that a killed run leaves the old file or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        os.replace(partial, path)
    except OSError as error:  # that of a full disk names no file
        with contextlib.suppress(OSError):
            partial.unlink()
        raise OSError(error.errno, error.strerror, str(path)) from None


@contextlib.contextmanager
def own_temporary_files() -> Iterator[None]:
    """For a process that ends with `os._exit`, which would leave its temporary folders behind."""
    with tempfile.TemporaryDirectory(prefix="rlgrade-", ignore_cleanup_errors=True) as tempfile.tempdir:
        yield


def write_json(path: Path, record: Any) -> None:
    write(path, as_json(record))


def as_json(record: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n"


def saved_notebook(notebook: dict[str, Any]) -> bytes:
    """As Jupyter would save it."""
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def decode(data: bytes) -> tuple[str, str] | None:
    """Return the text of a file that a person saved and its encoding, or None if it is not text."""
    import bs4  # here, because `grade check` seldom needs it and it takes 50 ms

    if not data:  # of which bs4 would complain
        return "", "utf-8"
    # Latin-1 carries any other code page through unchanged.
    read = bs4.UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"])
    text = read.unicode_markup or ""
    return None if "\0" in text else (text, read.original_encoding or "utf-8")


def read_text(path: Path) -> str:
    decoded = decode(path.read_bytes())
    if decoded is None:
        raise Refusal(f"{path} is not a text file. Save it as UTF-8.")
    return decoded[0].replace("\r\n", "\n").replace("\r", "\n")


class _Versioned(msgspec.Struct):
    format: int = 1


def parse_json(data: bytes, kind: type[T], name: object, migrations: Sequence[Migration] = ()) -> T:
    """Read one of the kit's own formats. The first of `migrations` turns version 1 into version 2, and so on."""
    try:
        stored = msgspec.json.decode(data, type=_Versioned)
        _check_version(stored, name, newest=len(migrations) + 1)
        for version, migrate in enumerate(migrations[stored.format - 1 :], start=stored.format + 1):
            data = msgspec.json.encode(migrate(msgspec.json.decode(data)) | {"format": version})
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Refusal(f"{name} is damaged: {error}.") from None
    except (LookupError, TypeError, AttributeError):
        raise Refusal(f"{name} is damaged: a part of it is missing or of the wrong type.") from None


def read_toml(path: Path, kind: type[T]) -> T:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        content = tomllib.loads(read_text(path))
        _check_version(msgspec.convert(content, _Versioned), path)
        return msgspec.convert(content, kind)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise Refusal(f"{path}: {without_root(error)}") from None


def _check_version(record: _Versioned, name: object, newest: int = 1) -> None:
    if not 1 <= record.format <= newest:
        raise Refusal(
            f"{name} is in format {record.format}, and this rlgrade reads up to format {newest}. Upgrade rlgrade."
        )
