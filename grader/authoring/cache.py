"""What `grade generate` and `grade verify` remember between runs. It holds no solution, secret or hidden case."""

import contextlib
import hashlib
import os
from pathlib import Path
from typing import Any

from msgspec import DecodeError, msgpack

from grader.formats import storage

MOST_ENTRIES = 500
_SUFFIX = ".rlgrade"


class CacheEntry:
    """The place for one result. The cache only saves time, so a damaged or read-only one is no error."""

    def __init__(self, *key: object) -> None:
        """The key is everything on which the result depends."""
        folder = _folder()
        name = hashlib.sha256(msgpack.encode(key, order="deterministic")).hexdigest()
        self._path = folder / f"{name}{_SUFFIX}" if folder else None

    def read(self, kind: Any) -> Any:
        """None if nothing is kept."""
        if self._path:
            with contextlib.suppress(OSError, DecodeError):
                checksum, content = msgpack.decode(self._path.read_bytes(), type=tuple[bytes, bytes])
                if checksum == hashlib.sha256(content).digest():
                    os.utime(self._path)
                    return msgpack.decode(content, type=kind)
        return None

    def write(self, result: object) -> None:
        if self._path:
            content = msgpack.encode(result)
            with contextlib.suppress(OSError):
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                storage.write(self._path, msgpack.encode((hashlib.sha256(content).digest(), content)))
                _drop_least_used(self._path.parent)


def _folder() -> Path | None:
    chosen = os.environ.get("RLGRADE_CACHE")
    if chosen:
        return None if chosen == "off" else Path(chosen)
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rlgrade"
    except RuntimeError:  # the user has no home
        return None


def _drop_least_used(folder: Path) -> None:
    for path in sorted(folder.glob(f"*{_SUFFIX}"), key=os.path.getmtime)[:-MOST_ENTRIES]:
        path.unlink()
