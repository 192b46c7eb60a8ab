"""Tells sentences from code. The code need not be valid Python."""

import keyword
import re
from functools import lru_cache
from itertools import pairwise

WORDS = re.compile(r"\b[^\W\d_]+(?:,? [^\W\d_]+){3}|[^\x00-\xff]{6}")
_STRING = "|".join([r'""".*?(?:"""|\Z)', r"'''.*?(?:'''|\Z)", r'"(?:[^"\\\n]|\\.)*"?', r"'(?:[^'\\\n]|\\.)*'?"])
# The alternatives with no name find what belongs to the code: magics, errors' messages, and comments within it.
_PIECE = re.compile(
    rf"^[ \t]*(?:[%!]|raise\b|assert\b)[^\n]*|(?P<string>{_STRING})|(?P<comment>^#[^\n]*)|#[^\n]*",
    re.DOTALL | re.MULTILINE,
)
_NAMES_IN_A_ROW = re.compile(r"\b[^\W\d]\w*(?: [^\W\d]\w*){3,}")


def strings(source: str, given: str) -> list[str]:
    """Those that hold a sentence, and that the `given` code does not have."""
    found = (piece["string"] or "" for piece in _PIECE.finditer(source))
    return [each for each in found if WORDS.search(each) and _letters(each) not in _letters(given)]


@lru_cache(64)
def _letters(code: str) -> str:
    """What is left of strings however they are quoted, escaped or split over lines."""
    return re.sub(r"""\\[nt]|\b[fr](?=["'])|\W""", "", code)


def has_a_sentence(source: str, given: str) -> bool:
    """In such a string, in a comment at the margin, or typed as if it were code."""
    comments = [piece["comment"] or "" for piece in _PIECE.finditer(source)]
    comments = [each for each in comments if each not in given]
    bare = _NAMES_IN_A_ROW.findall(_PIECE.sub("\n", source))
    return bool(strings(source, given)) or any(map(WORDS.search, comments)) or any(map(_cannot_be_code, bare))


def _cannot_be_code(names: str) -> bool:
    """Python has a keyword between any two names."""
    are_names = [not keyword.iskeyword(each) and not keyword.issoftkeyword(each) for each in names.split()]
    return any(first and second for first, second in pairwise(are_names))
