"""Tells sentences from code. The code need not be valid Python."""

import keyword
import re
from functools import lru_cache
from itertools import pairwise

from grader.formats.written import checksum
from grader.handin.written.signs import Questionnaire

WORDS = re.compile(r"\b[^\W\d_]+(?:,? [^\W\d_]+){3}|[^\x00-\xff]{6}")
_STRING = "|".join([r'""".*?(?:"""|\Z)', r"'''.*?(?:'''|\Z)", r'"(?:[^"\\\n]|\\.)*"?', r"'(?:[^'\\\n]|\\.)*'?"])
# The alternatives with no name find what belongs to the code: magics, errors' messages, and comments within it.
_PIECE = re.compile(
    rf"^[ \t]*(?:[%!]|raise\b|assert\b)[^\n]*|(?P<string>{_STRING})|(?P<comment>^#[^\n]*)|#[^\n]*",
    re.DOTALL | re.MULTILINE,
)
_NAMES_IN_A_ROW = re.compile(r"\b[^\W\d]\w*(?: [^\W\d]\w*){3,}")


def digests(source: str) -> set[str]:
    """Of each sentence in a handout's code, by which a later release still knows it for the handout's."""
    return {checksum(each) for kind in ("string", "comment") for each in _sentences(source, kind)}


def _sentences(source: str, kind: str) -> list[str]:
    return [piece[kind] for piece in _PIECE.finditer(source) if WORDS.search(piece[kind] or "")]


def strings(source: str, given: Questionnaire) -> list[str]:
    """Those that hold a sentence, and that no release of the handout had."""
    unknown = [each for each in _sentences(source, "string") if checksum(each) not in given.prose]
    return [each for each in unknown if _letters(each) not in _letters(given.code)]


@lru_cache(64)
def _letters(code: str) -> str:
    """What is left of strings however they are quoted, escaped or split over lines."""
    return re.sub(r"""\\[nt]|\b[fr](?=["'])|\W""", "", code)


def has_a_sentence(source: str, given: Questionnaire) -> bool:
    """In such a string, in a comment at the margin, or typed as if it were code."""
    comments = [each for each in _sentences(source, "comment") if checksum(each) not in given.prose]
    has_a_comment = any(each not in given.code for each in comments)
    bare = _NAMES_IN_A_ROW.findall(_PIECE.sub("\n", source))
    return bool(strings(source, given)) or has_a_comment or any(map(_cannot_be_code, bare))


def _cannot_be_code(names: str) -> bool:
    """Python has a keyword between any two names."""
    are_names = [not keyword.iskeyword(each) and not keyword.issoftkeyword(each) for each in names.split()]
    return any(first and second for first, second in pairwise(are_names))
