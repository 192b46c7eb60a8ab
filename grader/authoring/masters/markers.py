"""The markers inside one cell or file, as otter and nbgrader define them, and the text that students get."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from grader.authoring.sources.markers import marker_in
from grader.errors import Refusal
from grader.formats.points import Points, tidy

POINTS = r"\(\s*(?P<points>\d+(?:\.\d+)?)\s*(?:points?|pts?)\s*\)"
RAISING_STUB = ("# YOUR CODE HERE", "raise NotImplementedError()")
OTTERS_STUB = ("...",)
TEXT_STUB = ("YOUR ANSWER HERE",)

_REGION = re.compile(
    r"(?P<indent>[ \t]*)(?:#+|=+|<!--)?\s*(?P<end>BEGIN|END) (?P<kind>SOLUTION|HIDDEN TESTS|MARK SCHEME|IGNORE)"
    rf"(?P<bare> NO PROMPT)?\s*(?:{POINTS})?\s*(?:#+|=+|-->)?\s*",
    re.IGNORECASE,
)
_PROMPT = re.compile(r"(?P<indent>[ \t]*)(\"\"\"|''');?\s*#\s*(?P<end>BEGIN|END) (?P<kind>PROMPT)\s*", re.IGNORECASE)
_ON_A_LINE = re.compile(
    rf"(?P<code>.*\S)\s*# ?(?:(?P<seed>SEED)|(?i:SOLUTION(?P<bare> NO PROMPT)?))\s*(?:{POINTS})?\s*"
)
_SOLUTION_AND_MORE = re.compile(r"(?P<code>\s*[^#\s].*?)\s*# ?SOLUTION\b(?P<bare> NO PROMPT)?(?P<points>).*")
_IGNORED_LINE = re.compile(r".*# IGNORE\s*")
_TARGET = re.compile(r"\s*[\w.]+(?:\[[^=]*\])*(?:\s*,\s*[\w.]+(?:\[[^=]*\])*)*\s*(?::[^=]+)?=(?!=)")
_NEARLY_A_MARKER = re.compile(
    r"^\s*(#+|<!--)\s*(begin|start|end|stop)[\s_-]*(of\s+)?(sol\w*|hidden\s+tests?)\s*(\(.*\))?\W*$"
    r"|^\s*#+\s*(?-i:HIDDEN TEST)"
    r"|^\s*#+\s*solution[\s_-]*(begins?|starts?|ends?)\W*$",
    re.IGNORECASE,
)
_OF_A_MARKER = re.compile(r"BEGIN|END|SOLUTION|TEST|HIDDEN|IGNORE|SEED|CONFIG|SETTINGS|(?i:#\s*(begin|end|hidden)\b)")
_ODD_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u3000]")
_STARTER = re.compile(r"\s*# STARTER: ?(.*)")


class Solution(NamedTuple):
    lines: range  # counted from 1
    points: Points | None = None


@dataclass
class MarkedText:
    solved: str  # without prompts and hidden tests. Its lines are where the master has them
    shown: str
    with_hidden: str = ""  # `solved` with its hidden tests, if it has any
    solutions: list[Solution] = field(default_factory=list)
    withheld: str = ""  # the text of its solutions
    scheme: str = ""  # its mark scheme

    @classmethod
    def given(cls, text: str) -> "MarkedText":
        return cls(text, text)

    @classmethod
    def all_solution(cls, text: str, stub: tuple[str, ...]) -> "MarkedText":
        return cls(text, "\n".join(stub), "", [Solution(range(1, text.count("\n") + 2))], text)


def points_in(match: re.Match[str]) -> Points | None:
    return tidy(float(match["points"])) if match["points"] else None


def with_plain_spaces(text: str) -> str:
    """A marker that was pasted from a web page may have no-break spaces, and must still be one."""
    return "\n".join(_ODD_SPACE.sub(" ", line) if _OF_A_MARKER.search(line) else line for line in text.split("\n"))


def has_regions(text: str) -> bool:
    return any(map(_REGION.fullmatch, text.split("\n")))


def read(
    text: str, where: str, stub: tuple[str, ...], is_code: bool = True, hidden: Collection[int] = ()
) -> MarkedText:
    """`where` names the cell or file, and `stub` has the lines that stand for a solution.

    `hidden` has the numbers of any further lines that are hidden tests.
    """
    return _MarkerReader(where, stub, is_code, hidden).read(text.split("\n"))


class _MarkerReader:
    def __init__(self, where: str, stub: tuple[str, ...], is_code: bool, hidden: Collection[int]) -> None:
        self._where, self._stub, self._is_code = where, stub, is_code
        self._shown: list[str] = []
        self._solutions: list[Solution] = []
        self._withheld: list[str] = []
        self._scheme: list[str] = []
        self._never_run: set[int] = set()  # the numbers of the lines of prompts, and of ignored ones
        self._hidden = set(hidden)
        self._ignoring_since = 0  # the line of an open BEGIN IGNORE

    def read(self, lines: list[str]) -> MarkedText:
        opening: re.Match[str] | None = None
        start = 0
        for number, line in enumerate(lines, 1):
            marker = self._marker(line)
            if self._is_ignored(number, line, marker):
                self._never_run.add(number)
            elif marker and marker["end"].upper() == "BEGIN":
                if opening:
                    raise self._refusal(number, f"this begins inside the {_kind(opening)} that line {start} began")
                opening, start = marker, number
            elif marker:
                if not opening or _kind(opening) != _kind(marker):
                    raise self._refusal(number, f"END {_kind(marker)} has no BEGIN {_kind(marker)} before it")
                inside = [lines[each - 1] for each in range(start + 1, number) if each not in self._never_run]
                self._take_region(opening, range(start, number + 1), inside)
                opening = None
            elif not opening and number not in self._hidden:
                self._take_line(number, line)
        if self._ignoring_since:
            raise self._refusal(self._ignoring_since, "BEGIN IGNORE has no END IGNORE after it")
        if opening:
            raise self._refusal(start, f"BEGIN {_kind(opening)} has no END {_kind(opening)} after it")
        return MarkedText(
            solved=_without(lines, self._never_run | self._hidden),
            shown="\n".join(self._shown),
            with_hidden=_without(lines, self._never_run) if self._hidden else "",
            solutions=self._solutions,
            withheld="\n".join(self._withheld),
            scheme="\n".join(self._scheme),
        )

    def _marker(self, line: str) -> re.Match[str] | None:
        """A heading such as `## Begin solution` is a marker too, but a sentence of those words is none."""
        marker = _REGION.fullmatch(line) or _PROMPT.fullmatch(line)
        return marker if marker and (not line.strip()[0].isalpha() or marker["end"].isupper()) else None

    def _is_ignored(self, number: int, line: str, marker: re.Match[str] | None) -> bool:
        """Such lines may stand anywhere, even inside a solution."""
        if not marker or _kind(marker) != "IGNORE":
            return bool(self._ignoring_since or _IGNORED_LINE.fullmatch(line))
        begins = marker["end"].upper() == "BEGIN"
        if not begins and not self._ignoring_since:
            raise self._refusal(number, "END IGNORE has no BEGIN IGNORE before it")
        self._ignoring_since = number if begins else 0
        return True

    def _take_region(self, opening: re.Match[str], numbers: range, inside: list[str]) -> None:
        kind, indent = _kind(opening), opening["indent"]
        if numbers[0] in self._hidden:
            return
        if kind == "PROMPT":
            self._never_run.update(numbers)
            self._shown += inside
        elif kind == "HIDDEN TESTS":
            self._hidden.update(numbers)
        elif kind == "MARK SCHEME":
            self._scheme += inside
        else:
            self._solutions.append(Solution(numbers, points_in(opening)))
            self._withheld += inside
            code = [line for line in inside if line.strip() and not line.lstrip().startswith("#")]
            if code and self._is_code:  # a marker is a comment, and may stand at any indentation
                indent = code[0][: len(code[0]) - len(code[0].lstrip())]
            starter = [found[1] for line in inside if (found := _STARTER.match(line))]
            self._shown += [] if opening["bare"] else [indent + line for line in starter or self._stub]

    def _take_line(self, number: int, line: str) -> None:
        marked = _ON_A_LINE.fullmatch(line) if self._is_code and "#" in line else None
        if not marked and self._stub == OTTERS_STUB:  # otter lets anything follow its marker
            marked = _SOLUTION_AND_MORE.fullmatch(line)
        if not marked or (marked["code"].strip("# \t") == ""):
            if marker_in(line) or _NEARLY_A_MARKER.search(line):
                raise self._refusal(number, f"`{line.strip()[:80]}` looks like a marker, but is not understood here")
            self._shown.append(line)
        elif not marked.groupdict().get("seed"):
            self._solutions.append(Solution(range(number, number + 1), points_in(marked)))
            self._withheld.append(marked["code"])
            if not marked["bare"]:
                target = _TARGET.match(line)
                self._shown.append(f"{target[0]} ..." if target else line[: len(line) - len(line.lstrip())] + "...")

    def _refusal(self, line: int, why: str) -> Refusal:
        return Refusal(f"{self._where}, line {line}: {why}. Nothing was written.")


def _kind(marker: re.Match[str]) -> str:
    return marker["kind"].upper()


def _without(lines: list[str], numbers: set[int]) -> str:
    return "\n".join("" if number in numbers else line for number, line in enumerate(lines, 1))
