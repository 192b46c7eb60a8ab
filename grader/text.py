"""Other people's text, made safe to show."""

import difflib
import re
from collections.abc import Iterable

# Control characters other than tab and newline, direction overrides, and what XML or UTF-8 cannot hold.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str, limit: int = 20_000) -> str:
    text = _UNSAFE.sub("\ufffd", text.replace("\r\n", "\n"))
    return text if len(text) <= limit else text[:limit] + " [...]"


def one_line(text: str, limit: int = 300) -> str:
    return printable(re.sub(r"[\r\n\t]+", " ", text), limit)


def listed(names: Iterable[str]) -> str:
    """Join as "a, b and c"."""
    *others, last = list(names) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def without_root(error: Exception) -> str:
    """msgspec's complaint, with `$.tasks` written as the user knows it: `tasks`."""
    return str(error).replace("`$.", "`")


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that there is no such name, and what there is."""
    names = sorted(known)
    close = difflib.get_close_matches(name, names, n=1, cutoff=0.75)
    advice = f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(names) or '(none)'}."
    return f"There is no {kind} named {one_line(name)!r}. {advice}"


def counted(count: int, noun: str) -> str:
    """As in "1 day" and "2 days"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
