"""The keys of a dictionary and the members of a set. They reach the judge as text, the way Python would write them."""

import ast
from collections.abc import Hashable
from functools import lru_cache

_LONGEST = 2000


class _Text(str):
    """A key that is no literal, such as a member of an Enum."""

    def __repr__(self) -> str:
        return self


@lru_cache(maxsize=4096)
def key_from(text: str) -> Hashable:
    """The key itself, so that Python decides which are equal: (1, True) is (1.0, 1). Any other object stays text."""
    if len(text) > _LONGEST:
        return _Text(text)
    try:
        key = _built(ast.parse(text, mode="eval").body)
        hash(key)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return _Text(text)
    return key


def _built(node: ast.expr) -> Hashable:
    match node:
        case ast.Tuple(parts):
            return tuple(map(_built, parts))
        case ast.Call(ast.Name("frozenset"), [ast.Set(members)]):
            return frozenset(map(_built, members))
        case ast.Call(ast.Name("frozenset"), []):
            return frozenset()
    constant: Hashable = ast.literal_eval(node)
    return constant
