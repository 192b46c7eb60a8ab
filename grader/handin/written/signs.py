"""Says which question each stretch of a notebook or a text file answers.

An answer runs from a sign of its question to the next sign. Students retype, merge, copy and move cells, so there are
several kinds of sign, and a weak one counts only where nothing speaks against it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import accumulate, groupby, islice
from typing import Literal, NamedTuple

from grader.formats import written
from grader.formats.bundle import Bundle
from grader.formats.written import letters

_MARKER = re.compile(rf"{written.DIVIDER.pattern}|{re.escape(written.END)}|{re.escape(written.CLOSING)}")
_FENCE = re.compile(r" {0,3}(```|~~~)")
_TITLE = re.compile(
    r"[\s#*_>]{0,20}(?:(?:question|answer|q)(?: to| for)?[\s:.]+)?(?:\d+(?:[):]|\.(?!\d))\s*)?[*_`]{0,4}"
    r"(?P<name>[a-z0-9](?:[\w\\ -]|\.(?=\w)){0,70}?)[*_`]{0,4}\s?"
    r"(?P<points>\(\d+(?:[.,]\d+)?\s?(?:points?|pts?)\))?[\s*_#]{0,9}"
    r"(?::(?P<rest>.*))?",
    re.IGNORECASE,
)
_MOST_SIGNS = 2000  # of each kind. Any more are read as text
_SHORTEST_PROMPT = 15  # letters; a shorter one could be anybody's sentence


@dataclass
class Questionnaire:
    """What the handout held."""

    prompts: dict[str, str]
    prose: set[str] = field(default_factory=set)  # see `written.prose_digests`; an earlier release's bundle has none
    data: list[str] = field(default_factory=list)  # the paths of its data files
    code: str = ""  # all its modules and cells
    cells: list[str] = field(default_factory=list)  # those of a master's code, which may stand between its questions

    @classmethod
    def of(cls, bundle: Bundle) -> "Questionnaire":
        prompts = {each.id: each.prompt for each in bundle.questions}
        cells = [cell.strip() for cell in bundle.homework.cells] if bundle.homework else []
        return cls(prompts, set(bundle.prose), list(bundle.data), "\n".join(bundle.starter_code), cells)

    def has_cell(self, source: str) -> bool:
        """Whether some release of a master's handout had this code cell."""
        return source.strip() in self.cells or written.cell_digest(source) in self.prose

    def named(self, name: str) -> str | None:
        """Only their punctuation tells `q1.2` from `q12`."""
        alike = [each for each in self.prompts if letters(each).lower() == letters(name).lower()]
        if len(alike) > 1:
            alike = [each for each in alike if each.lower() == name.replace("\\", "").strip().lower()]
        return alike[0] if alike else None

    def titled(self, line: str) -> "Sign | None":
        """The sign that this line is, if it is a title such as `## bias (5 points)`, or begins like `Bias:`."""
        title = _TITLE.fullmatch(line.strip()[:200])
        question = title and self.named(title["name"])
        if not title or not question:
            return None
        if letters(title["rest"] or ""):
            return Sign(question, Strength.LABEL, line)
        return Sign(question, Strength.HEADING if title["points"] else Strength.NAME, line)

    def added_to(self, text: str) -> list[str]:
        """Each run of paragraphs that the handout did not have."""
        known = self.prose | written.prose_digests([written.OPENING, written.CLOSING, written.PREVIEW])
        runs = groupby(written.paragraphs(text), lambda each: written.checksum(each) in known)
        added = ["\n\n".join(run) for is_known, run in runs if not is_known]
        return [each for each in added if each.strip("-*_ \n")]


class Strength(IntEnum):
    LABEL = 1  # `bias: because ...`
    NAME = 2  # `## bias`
    CELL = 3  # the answer's own cell, by its metadata or its placeholder. Copying a cell copies those
    PROMPT = 4
    HEADING = 5  # `## bias (5 points)`
    DIVIDER = 6  # the comment that the handout put under each question, or after the last


class Sign(NamedTuple):
    question: str | None  # None for the end of the answers
    strength: Strength
    text: str = ""  # what it is made of, which stays in the answer if it turns out to be no sign


class Block(NamedTuple):
    """A cell, or a whole text file."""

    kind: Literal["markdown", "code", "raw"]
    source: str
    tag: str | None = None


class Stretch(NamedTuple):
    question: str | None
    block: int
    text: str
    is_prose: bool  # false for the source of a code cell
    is_early: bool  # it comes before the first sign


@dataclass
class Sorted:
    stretches: list[Stretch] = field(default_factory=list)
    places: set[str] = field(default_factory=set)  # the questions that the document has a place for
    unsure: set[str] = field(default_factory=set)  # those whose answer may have been taken for another's


def sort(blocks: list[Block], questionnaire: Questionnaire, named_for: str | None = None) -> Sorted:
    """`named_for` is the question that the document's name says it answers."""
    return _Sorter(questionnaire, named_for).run(blocks)


class _Sorter:
    def __init__(self, questionnaire: Questionnaire, named_for: str | None) -> None:
        self._questionnaire, self._named_for = questionnaire, named_for
        self._question = named_for
        self._opened_by = Strength.DIVIDER if named_for else None
        self._signs = 0
        self._best: dict[str | None, Strength] = {}
        self._sorted = Sorted(places={named_for} if named_for else set())
        self._openings: dict[str, str | None] = {}  # the letters of each prompt's first paragraph
        for question, prompt in questionnaire.prompts.items():
            opening = letters("".join(written.paragraphs(prompt)[:1]))
            if len(opening) >= _SHORTEST_PROMPT:
                self._openings[opening] = None if opening in self._openings else question

    def run(self, blocks: list[Block]) -> Sorted:
        contents = [self._contents(block) for block in blocks]
        for sign in (item for items, _ in contents for item in items if isinstance(item, Sign)):
            self._best[sign.question] = max(sign.strength, self._best.get(sign.question, sign.strength))
        for number, (items, is_prose) in enumerate(contents):
            has_words = any(isinstance(item, str) and not written.is_blank(item) for item in items)
            for place, item in enumerate(items):
                if isinstance(item, Sign):
                    # What stands above a question in its own cell is the end of the last answer, or this one.
                    above = items[place - 1] if place else ""
                    is_under_text = isinstance(above, str) and bool(letters(above))
                    item = self._follow(item, has_words, is_under_text and item.strength == Strength.DIVIDER)
                self._add(Stretch(self._question, number, item, is_prose, is_early=self._opened_by is None))
        if self._sorted.places and not self._named_for and len(blocks) > 1:
            self._sorted.unsure |= self._questionnaire.prompts.keys() - self._sorted.places
        return self._sorted

    def _add(self, stretch: Stretch) -> None:
        stretches = self._sorted.stretches
        if stretches and stretches[-1]._replace(text="") == stretch._replace(text=""):
            stretch = stretch._replace(text=stretches.pop().text + stretch.text)
        stretches.append(stretch)

    def _follow(self, sign: Sign, has_words: bool, is_under_text: bool) -> str:
        """Go on to the sign's question if it counts. Return what of it belongs to an answer."""
        is_known = sign.question in self._questionnaire.prompts
        if sign.question == self._question and sign.strength < Strength.HEADING:
            is_retyped = sign.strength == Strength.PROMPT and self._opened_by != Strength.DIVIDER
            return "" if is_retyped else sign.text
        if not self._counts(sign):
            self._sorted.unsure |= {sign.question} if sign.question and (has_words or sign.text) else set()
            return sign.text
        if self._question and self._question != sign.question and sign.strength < Strength.DIVIDER:
            self._sorted.unsure.add(self._question)
        self._question, self._opened_by = sign.question if is_known else None, sign.strength
        if self._question:
            self._sorted.places.add(self._question)
            self._sorted.unsure |= {self._question} if is_under_text else set()
        return sign.text if sign.strength == Strength.LABEL else ""

    def _counts(self, sign: Sign) -> bool:
        is_the_best = sign.strength == self._best[sign.question]
        if sign.strength >= Strength.HEADING:
            return True
        if sign.strength == Strength.CELL:
            return is_the_best
        if self._opened_by is None:  # the handout's lessons come first, and may have any title
            return (is_the_best and sign.strength == Strength.PROMPT) or max(self._best.values()) < Strength.DIVIDER
        if self._question is None or self._opened_by <= Strength.NAME:  # the layout is the student's own
            return True
        return is_the_best and sign.strength > Strength.LABEL and not self._named_for

    def _contents(self, block: Block) -> tuple[list[Sign | str], bool]:
        """The block's signs and the texts between them, and whether it is prose. A question may have become code."""
        source = block.source
        tag = [Sign(block.tag, Strength.CELL)] if block.tag in self._questionnaire.prompts else []
        if block.kind == "code" and not (_MARKER.search(source) or written.PLACEHOLDER.search(source)):
            title = self._questionnaire.titled(source.lstrip().partition("\n")[0])
            if not title or title.strength < Strength.HEADING:
                return [*tag, source], False
        items: list[Sign | str] = [*tag]
        start = 0
        for marker in islice(_MARKER.finditer(source), _MOST_SIGNS):
            above, typed_in = source[start : marker.start()], ""
            if marker["id"]:
                above, typed_in = self._around_heading(above, marker, is_first=not start)
            items += [*self._lesser_signs(above), Sign(marker["id"], Strength.DIVIDER), typed_in]
            start = marker.end()
        return [*items, *self._lesser_signs(source[start:])], True

    def _around_heading(self, text: str, divider: re.Match[str], is_first: bool) -> tuple[str, str]:
        """Of the text above a divider: what stands above the question, and what was typed into the question."""
        if written.checksum(text) == divider["checksum"]:
            return "", ""
        titles = list(re.finditer(rf"(?m)^[\W_]{{0,9}}{re.escape(divider['id'])}\W{{1,9}}[\d.]+\spoints?\).*", text))
        if not titles and not is_first:
            return text, ""
        start = titles[-1].start() if titles else 0
        if written.checksum(text[start:]) == divider["checksum"]:
            return text[:start], ""
        prompt = self._questionnaire.prompts.get(divider["id"], "")
        given = Questionnaire({}, self._questionnaire.prose | written.prose_digests([prompt]))
        inside = re.sub(r"\A.*?\spoints?\)[*_]*", "", text[start:]) if titles else text
        return text[:start], "".join(f"{each}\n\n" for each in given.added_to(inside))

    def _lesser_signs(self, text: str) -> Iterator[Sign | str]:
        lines = text.splitlines(keepends=True)
        plain: list[str] = []
        at, is_fenced = 0, False
        while at < len(lines):
            line, taken = lines[at], 1
            is_fenced ^= bool(_FENCE.match(line))
            sign = None if is_fenced or self._signs > _MOST_SIGNS or line.isspace() else self._sign_at(lines, at)
            if placeholder := written.PLACEHOLDER.search(line):
                question = self._questionnaire.named(placeholder["id"])
                sign, line = Sign(question, Strength.CELL) if question else None, written.PLACEHOLDER.sub("", line)
            elif sign:
                if sign.strength > Strength.LABEL:
                    taken = int(sign.strength != Strength.PROMPT)
                    taken += self._prompt_lines(lines, at + taken, sign.question or "")
                sign, line = sign._replace(text="".join(lines[at : at + taken])), ""
            if sign and self._signs <= _MOST_SIGNS:
                self._signs += 1
                yield "".join(plain)
                yield sign
                plain = []
            plain.append(line)
            at += taken
        yield "".join(plain)

    def _sign_at(self, lines: list[str], at: int) -> Sign | None:
        title = self._questionnaire.titled(lines[at])
        if title and title.strength == Strength.HEADING:
            return title
        if at and lines[at - 1].strip() and not lines[at].startswith("#"):
            return None  # the rest stand at the start of a paragraph
        start = letters(lines[at])
        for opening, question in self._openings.items() if start else []:
            if question and opening.startswith(start) and self._prompt_lines(lines, at, question):
                return Sign(question, Strength.PROMPT)
        return title

    def _prompt_lines(self, lines: list[str], start: int, question: str) -> int:
        """How many lines from `start` on repeat the prompt, or its first paragraphs."""
        beginnings = list(accumulate(map(letters, written.paragraphs(self._questionnaire.prompts[question]))))
        so_far, count = "", 0
        for at in range(start, min(start + 200, len(lines))):
            so_far += letters(lines[at])
            if not beginnings or not beginnings[-1].startswith(so_far):
                break
            if letters(lines[at]) and so_far in beginnings:
                count = at + 1 - start
        return count
