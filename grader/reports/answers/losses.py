"""Finds what was typed and does not show, by comparing the words of a source with those of its drawing."""

import html
import re
from collections import Counter
from urllib.parse import unquote

from grader.reports.answers.formulas import Formulas

# A number, a word, a symbol that is none of Markdown's, or a sign between two operands.
_WORD = re.compile(r"\d+(?:\.\d+)+|[^\W_]+|[^\x00-\x7f\s]|%|(?<=[^\W_])[*~](?=[^\W_])")
# The words of Markdown itself, which are not meant to show.
_MARKUP = re.compile(
    r"!\[[^\[\]]*\](?:\([^()\n]*\))?|\bfigure-\d+\.\w+"  # an image
    r"|(?<=\])(?:\[[^\[\]\n]*\]|\(#[^()\n]*\))"  # a link's label, or its place on the page
    r"|^[ \t>*+-]*(?:\d{1,9}[.)](?!\S)[ \t]*)*(?:\[[xX]\])?"  # the number or the tick of an item in a list
    r"(?:(?:```+|~~~+)[ \t]*\w+)?",  # the language of some code
    re.MULTILINE,
)
_DEFINED_LABEL = re.compile(r"(?m)^ {0,3}(\[[^\[\]\n]+\]):")
_TAG = re.compile(r"</?(?P<name>[a-zA-Z][\w-]*)(?P<attributes>[\s/][^<>]*)?>")
_ATTRIBUTE = re.compile(r"""(?<![\w-])(?:[\w-]+\s*=\s*(?:"[^"]*"|'[^']*'|\S+)|(?:open|nowrap)\b)""")
_NEED_NO_END = {"br", "hr", "img", "col", "p", "li", "dd", "dt", "tr", "td", "th", "thead", "tbody", "center", "font"}
_CODE = re.compile(r"(?s)<pre\b.*?</pre>|<code\b.*?</code>")
_UNDRAWN_TEX = re.compile(r"\\[hv]?phantom\s*\{(?P<blank>[^{}]*)\}|\\.|(?P<comment>%[^\n]*)")


def left_out(source: str, drawn: str) -> list[str]:
    """The words of the source that its HTML does not show once the maths is drawn, each once and in order."""
    typed = _WORD.findall(_decoded(_without_markup(source)))
    missing = Counter(typed) - _shown(drawn)
    return [word for word in dict.fromkeys(typed) if word in missing]


def _decoded(text: str) -> str:
    """One spelling for each letter, which an entity or an address may have in another."""
    return re.sub(r"https?://\S+", lambda address: unquote(address[0]), html.unescape(text))


def _without_markup(source: str) -> str:
    """Of what looks like a tag, such as `<b and c>`, only a name that has an end and real attributes are markup."""
    closed = set(re.findall(r"</([\w-]+)", source.lower())) | _NEED_NO_END
    labels = Counter(re.findall(r"\[[^\[\]\n]+\]", source.lower()))

    def words_of(tag: re.Match[str]) -> str:
        name, rest = tag["name"], _ATTRIBUTE.sub("", tag["attributes"] or "").strip("/ ")
        if name.lower() == "span" and not rest:
            return ""  # as in `_shown`
        return f" {rest} " if name.lower() in closed and not rest else f" {name} {rest} "

    source = _DEFINED_LABEL.sub(lambda found: "" if labels[found[1].lower()] > 1 else found[0], source)
    return _TAG.sub(words_of, _MARKUP.sub(" ", source))


def _shown(drawn: str) -> Counter[str]:
    """With the addresses of its links. A span may lie inside a word, as in coloured code."""
    addresses = re.findall(r'<a href="(http[^"]*)"', drawn)
    texts = re.split(r"<[^<>]*>", re.sub(r"</?span\b[^<>]*>", "", drawn))
    words = Counter(_WORD.findall(_decoded(html.unescape(" ".join([*texts, *addresses])))))
    prose = re.split(r"<[^<>]*>", _CODE.sub("<code>", drawn).replace("<br>", ""))
    undrawn = " ".join(_undrawn_maths(html.unescape(text)) for text in prose)
    return words - Counter(_WORD.findall(undrawn))


def _undrawn_maths(text: str) -> str:
    """TeX draws all of a formula but its comments and its phantoms, and one with a slip is shown as it was typed."""
    as_in_markdown = re.sub(r"(?<!\\)(?=\\[()\[\]])", r"\\", text)
    found = (each for formula in Formulas(as_in_markdown).taken for each in _UNDRAWN_TEX.finditer(formula))
    return " ".join(each["blank"] or each["comment"] or "" for each in found)
