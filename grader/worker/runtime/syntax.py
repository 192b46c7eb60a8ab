"""Finds code that this Python runs, and that the Python which the students were promised does not."""

import ast
import io
import sys
import tokenize

from grader.worker.runtime.packages import lines_with_a_fallback

TOO_NEW = "the autograder's Python"  # how its complaints begin

# What a student might use of each version's additions to the standard library.
_ADDED = {
    11: "math.cbrt math.exp2 typing.Self typing.Never enum.StrEnum datetime.UTC contextlib.chdir operator.call",
    12: "itertools.batched math.sumprod random.binomialvariate typing.override",
    13: "copy.replace math.fma statistics.kde os.process_cpu_count warnings.deprecated",
    14: "heapq.heappush_max heapq.heappop_max heapq.heapify_max functools.Placeholder operator.is_none",
}


def check(source: str, minor: int) -> None:
    """`source` is valid here. Raises SyntaxError if Python 3.`minor` could not run it."""
    if minor >= sys.version_info.minor:
        return
    try:
        found = _new_name(ast.parse(source, feature_version=(3, minor)), minor)
        if not found and minor < 12 <= sys.version_info.minor:
            found = _new_f_string(source)
    except SyntaxError as error:
        found = error.lineno or 1, error.msg
    if found:
        line, cause = found
        raise SyntaxError(f"{TOO_NEW} is 3.{minor}, which cannot run this: {cause}", (None, line, 0, None))


def _new_name(tree: ast.Module, minor: int) -> tuple[int, str] | None:
    newer = {name: version for version, names in _ADDED.items() if version > minor for name in names.split()}
    for statement in tree.body:
        for node in ast.walk(statement):
            if isinstance(node, ast.ImportFrom):
                names = [f"{node.module}.{alias.name}" for alias in node.names]
            elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                names = [f"{node.value.id}.{node.attr}"]
            else:
                continue
            for name in newer.keys() & names:
                if node.lineno not in lines_with_a_fallback(statement):
                    return node.lineno, f"{name} was added in 3.{newer[name]}"
    return None


def _new_f_string(source: str) -> tuple[int, str] | None:
    """Python 3.12 freed what may stand between an f-string's braces, and `ast.parse` does not report the difference."""
    quotes: list[str] = []  # of the f-strings that are open
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        kind = tokenize.tok_name[token.type]
        # An f-string's own text is held only to the rules of those around it.
        around = quotes[:-1] if kind in ("FSTRING_MIDDLE", "FSTRING_END") else quotes
        if any(quote in token.string for quote in around):
            return token.start[0], "an f-string uses its own kind of quotation mark between its braces"
        if around and ("\\" in token.string or kind == "COMMENT"):
            return token.start[0], "an f-string has a backslash or a comment between its braces"
        if "\n" in token.string and any(len(quote) == 1 for quote in around):
            return token.start[0], "an f-string has a line break between its braces"
        if kind == "FSTRING_START":
            quotes.append(token.string.lstrip("fFrR"))
        elif kind == "FSTRING_END":
            quotes.pop()
    return None
