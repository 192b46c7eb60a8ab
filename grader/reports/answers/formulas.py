"""Takes the maths out of a text before Markdown can read its signs as lists, emphasis or the bars of a table."""

import html
import re

_CODE = (
    r"^ {0,3}(?P<fence>`{3,20}|~{3,20})[^`\n]*\n(?s:.*?)(?:^ {0,3}(?P=fence)|\Z)"
    r"|(?<!`)(?P<ticks>`{1,20})[^`\n][^\n]{0,2000}?(?P=ticks)"
)
_OPENING = re.compile(
    rf"{_CODE}|(?P<opening>\$\$?|\\begin\{{[a-zA-Z]+\*?\}}|\\\\[(\[])|\\[$`]|(?P<lookalike>@@\d+@@)", re.MULTILINE
)
_INSIDE = re.compile(r"\$\$?|\\end\{[a-zA-Z]+\*?\}|\\\\[)\]]|\\.|[{}]|\n[ \t]*\n")
_STAND_IN = re.compile(r"@@(\d+)@@")
_LONGEST = 20_000  # characters of one formula


class Formulas:
    def __init__(self, text: str) -> None:
        self.taken: list[str] = []
        kept, start, at, unclosed = [], 0, 0, 0
        while found := _OPENING.search(text, at):
            at = found.end()
            end = _end_of(found["opening"], text, at) if found["opening"] and unclosed < 200 else None
            if end is None and not found["lookalike"]:
                unclosed += bool(found["opening"])  # each costs a search
                continue
            at = end or at
            kept += [text[start : found.start()], f"@@{len(self.taken)}@@"]
            self.taken.append(_for_mathjax(text[found.start() : at]))
            start = at
        self.text = "".join([*kept, text[start:]])

    def put_back(self, markup: str) -> str:
        """As text, in which MathJax will find it."""

        def formula(stand_in: re.Match[str]) -> str:
            return html.escape(self.taken[int(stand_in[1])]) if int(stand_in[1]) < len(self.taken) else stand_in[0]

        return _STAND_IN.sub(formula, markup)


def _end_of(opening: str, text: str, start: int) -> int | None:
    """A formula ends with its own closing sign outside any braces, and never runs past a blank line."""
    closing = opening.replace("\\begin", "\\end").replace("(", ")").replace("[", "]")
    depth, inside_braces = 0, None
    for token in _INSIDE.finditer(text, start, start + _LONGEST):
        if token[0] == closing or (token[0], closing) == ("$$", "$"):
            end = token.start() + len(closing)
            if not depth:
                return end
            inside_braces = end
        elif token[0].isspace():
            break
        depth = max(depth + {"{": 1, "}": -1}.get(token[0], 0), 0)
    return inside_braces


def _for_mathjax(formula: str) -> str:
    r"""In Markdown, \\( and \\[ stand for MathJax's \( and \[."""
    return f"{formula[1:-3]}{formula[-2:]}" if formula.startswith("\\\\") else formula
