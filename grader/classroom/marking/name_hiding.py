"""Hides whose work it is. Students sign it, and put their names in the names of their files."""

import re
import unicodedata
from itertools import permutations
from pathlib import PurePosixPath

from grader.classroom.facts.record import ClassRecord
from grader.classroom.grading.grade import Grade
from grader.formats.written import Answer, Part

HIDDEN = "‹name›"  # square brackets would mean something in Markdown
_WORD = re.compile(r"[^\W\d_]+")
_BETWEEN = re.compile(r"[ \t,.'’_-]{1,3}")  # what may stand between two words of one name
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@(?:[\w-]{1,63}\.)+(?P<ending>[A-Za-z]{2,})\b(?![(\[])")
_MOST_WORDS = 5  # in a name
_SHORTEST_NAME = 6  # letters of an id that is taken for a name too
_SURE_NUMBER = re.compile(r"\d{5,}(?<!000)")  # a short or round one could as well be a number in the answer
_WORD_FOR_AN_ID = r"(?:net|user|[su])?id|sis|login|user ?name|student|candidate|participant|matric\w*"
# What says that an id comes next: a word for one, or the student's name.
_ID_LABEL = re.compile(
    rf"(?:\b(?:{_WORD_FOR_AN_ID})(?: no| number)?(?: is)?|{HIDDEN})[ \t*_:#=,.(\[|/–-]{{1,6}}\Z", re.IGNORECASE
)


def _folded(text: str) -> str:
    """Its letters, without their case and accents."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", text).casefold()))


def _can_only_be_an_id(text: str) -> bool:
    """Unlike `101`, `50000`, `s1` or `eve`, which an answer may use for something else."""
    if text.isdigit():
        return bool(_SURE_NUMBER.fullmatch(text))
    return len(text) >= 3 and not text.isalpha()


class NameHider:
    def __init__(self, members: list[Grade], record: ClassRecord, ordinary: str) -> None:
        """A word that the text `ordinary` has in lower case, such as "max", is hidden only within a whole name."""
        names, ids = set(), set()
        for grade in members:
            people = [grade.person, *([grade.participant.person] if grade.participant else [])]
            for person in people + (grade.handin.people if grade.handin else []):
                names |= {person.name, record.canvas_names.get(person.id, "")}
                ids |= {person.id, person.email, *record.canvas_logins.get(person.id, [])}
        # An id such as ann.aster, or the start of an email, is often a name too.
        names |= {start for each in ids if len(_folded(start := each.partition("@")[0])) >= _SHORTEST_NAME}
        self._whole: set[str] = set()
        self._parts: set[str] = set()
        for words in ([_folded(word) for word in _WORD.findall(name)][:_MOST_WORDS] for name in names):
            self._whole |= {"".join(order) for size in (2, len(words)) for order in permutations(words, size)}
            self._parts |= {word for word in words if len(word) >= 3}
        common = {_folded(word) for word in _WORD.findall(ordinary) if word.islower()}
        self._whole = {each for each in self._whole if len(each) >= 4} - {each for each in common if len(each) < 6}
        self._parts -= common
        ids = {each.casefold() for whole in ids for each in (whole, whole.partition("@")[0]) if each}
        asked = set(re.findall(r"\w+", ordinary.casefold()))
        self._sure_ids = {each for each in ids if _can_only_be_an_id(each)} - asked
        any_id = "|".join(map(re.escape, sorted(ids, key=len, reverse=True))) or "(?!)"
        self._id = re.compile(rf"(?<![^\W_])(?<!\d\.)(?<!\\)(?:{any_id})(?![^\W_]|\.\d)", re.IGNORECASE)
        # Chinese and Japanese put no space around a name.
        joined = {re.sub(r"\W", "", part) for name in names for part in (name, "".join(reversed(name.split())))}
        exact = [each for each in joined if re.fullmatch(r"[\u3040-\u9fff\uac00-\ud7af]{2,}", each)]
        self._exact = re.compile("|".join(exact) or r"(?!)", re.IGNORECASE)
        self._paths = {file.path for grade in members if grade.result for file in grade.result.files}
        self._paths |= {task.file for grade in members if grade.result for task in grade.result.tasks if task.file}

    def text(self, text: str) -> str:
        text = self._exact.sub(HIDDEN, _EMAIL.sub(self._email, unicodedata.normalize("NFC", text)))
        # Sure ids go first, since a name may be a part of one. The others need the names gone, as their labels.
        return self._id.sub(self._hidden_id, self._without_names(self._id.sub(self._hidden_id, text)))

    def _hidden_id(self, found: re.Match[str]) -> str:
        is_labelled = _ID_LABEL.search(found.string, max(found.start() - 40, 0), found.start())
        return HIDDEN if is_labelled or found[0].casefold() in self._sure_ids else found[0]

    def _without_names(self, text: str) -> str:
        words = list(_WORD.finditer(text))
        folded = [_folded(word[0]) for word in words]
        kept, start, at = [], 0, 0
        while at < len(words):
            if count := self._name_at(text, words, folded, at):
                kept += [text[start : words[at].start()], HIDDEN]
                start = words[at + count - 1].end()
            at += count or 1
        return "".join([*kept, text[start:]])

    def note(self, text: str) -> str:
        """A sentence of ours, which may name the student's files."""
        for path in sorted(self._paths, key=len, reverse=True):
            text = text.replace(path, f"‹file›{PurePosixPath(path).suffix}")
        return self.text(text)

    def answer(self, answer: Answer) -> Answer:
        return Answer.of([Part(part.kind, self.text(part.text)) for part in answer.all_parts], answer.figures)

    def _email(self, found: re.Match[str]) -> str:
        """In code, `x@self.weights` is a product."""
        is_known = any(part in _folded(found[0].partition("@")[0]) for part in self._parts)
        is_likely = len(found["ending"]) <= 3 or found["ending"].lower() in ("example", "info", "test", "invalid")
        return HIDDEN if is_known or (is_likely and "@self." not in found[0]) else found[0]

    def _name_at(self, text: str, words: list[re.Match[str]], folded: list[str], at: int) -> int:
        """How many words from this one on are a name."""
        if text[words[at].start() - 1 : words[at].start()] == "\\":
            return 0
        count, so_far = int(folded[at] in self._parts and not words[at][0].islower()), ""
        for last in range(at, min(at + _MOST_WORDS, len(words))):
            if last > at and not _BETWEEN.fullmatch(text, words[last - 1].end(), words[last].start()):
                break
            so_far += folded[last]
            # Canvas writes "Aster, Ann" as asterann, so the surname may be at either end.
            turns = (so_far[turn:] + so_far[:turn] for turn in (0, len(folded[at]), -len(folded[last])))
            if not self._whole.isdisjoint(turns):
                count = last + 1 - at
        return count
