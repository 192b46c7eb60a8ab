"""Anyone's Markdown as HTML that can run no script and fetch nothing. Maths becomes MathML, which browsers draw."""

import html
import re
from collections.abc import Sequence
from typing import Any

import latex2mathml.converter
import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer

from grader.formats import written
from grader.formats.written import Answer

_MAX_FORMULA = 5000  # characters
_MAX_COLOURED = 50_000
_HTML = {
    "a", "b", "blockquote", "br", "center", "code", "del", "div", "em", "font", "h1", "h2", "h3", "h4", "h5", "h6",
    "hr", "i", "img", "li", "ol", "p", "pre", "s", "span", "strong", "sub", "sup", "table", "tbody", "td", "th",
    "thead", "tr", "u", "ul",
}  # fmt: skip
_MATHML = {
    "math", "menclose", "mfrac", "mi", "mn", "mo", "mover", "mpadded", "mphantom", "mroot", "mrow", "mspace", "msqrt",
    "mstyle", "msub", "msubsup", "msup", "mtable", "mtd", "mtext", "mtr", "munder", "munderover",
}  # fmt: skip
_MATHML_ATTRIBUTES = {
    "accent", "columnalign", "display", "displaystyle", "fence", "form", "linethickness", "mathvariant",
    "movablelimits", "stretchy", "width",
}  # fmt: skip
_ATTRIBUTES = {"a": {"href"}, "img": {"src", "alt"}, "ol": {"start"}, "td": {"colspan"}, "th": {"colspan"}}
_FIGURE = re.compile(r"figures/[0-9a-f]{64}\.[a-z]+")
# `<s>` and `<a>` are left out, since in this subject they are far likelier to be a state and an action.
_TAG = re.compile(rf"(</?(?:{'|'.join(sorted(_HTML - {'a', 's', 'img'}))})(?:\s+[\w-]+=[^<>]*)?\s*/?>)", re.IGNORECASE)
_BRACKETED = re.compile(
    r"(```.*?```|`[^`\n]+`|\$\$.*?\$\$)|\\\((.{1,2000}?)\\\)|(?<!\\)\\\[(.{1,2000}?)\\\]", re.DOTALL
)


def as_html(answer: Answer) -> str:
    addresses = {figure.name: f"figures/{figure.file}" for figure in answer.figures}
    text = written.with_figures(answer.text, lambda target, _: addresses.get(target))
    return nh3.clean(
        _MARKDOWN.render(_BRACKETED.sub(_with_dollars, text)),
        tags=_HTML | _MATHML,
        attributes=_ATTRIBUTES | dict.fromkeys(_MATHML, _MATHML_ATTRIBUTES),
        attribute_filter=_only_safe_addresses,
        set_tag_attribute_values={"a": {"target": "_blank"}},
    )


def coloured(code: str) -> str:
    if len(code) > _MAX_COLOURED:
        return html.escape(code[: 4 * _MAX_COLOURED])
    return highlight(code, PythonLexer(), HtmlFormatter(nowrap=True))


def _with_dollars(match: re.Match[str]) -> str:
    """Jupyter also takes maths between backslashed brackets."""
    return match[1] or (f"${match[2]}$" if match[2] else f"$${match[3]}$$")


def _only_safe_addresses(tag: str, attribute: str, value: str) -> str | None:
    if attribute not in ("src", "href") or _FIGURE.fullmatch(value):
        return value
    return value if attribute == "href" and value.startswith(("https://", "http://")) else None


def _formula(latex: str, is_block: bool) -> str:
    as_typed = f"<code>{html.escape(latex)}</code>"
    if len(latex) > _MAX_FORMULA or re.search(r"\\(re)?newcommand|\\def\b", latex):  # a macro can expand without end
        return as_typed
    latex = re.sub(r"\\(begin|end)\{aligned\}", r"\\\1{align*}", latex)
    # The converter copies the inside of \text{} as it is, so there a < would open a tag.
    latex = re.sub(r"\\text\w*\{[^{}]*\}", lambda text: text[0].replace("<", "&lt;"), latex)
    latex = re.sub(r"(?<=\w)'(?!['_^])", "\u2032", latex)  # most fonts draw a prime raised already
    try:
        return latex2mathml.converter.convert(latex, display="block" if is_block else "inline")
    except Exception:  # it has an exception of its own for each kind of slip, with no common base
        return as_typed


def _maths(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    return _formula(tokens[index].content.strip(), is_block=tokens[index].type != "math_inline")


def _typed_html(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """Tags for layout work. Any other shows as the text that it is, so that the marker misses no word."""
    tag = tokens[index].content
    return tag if _TAG.fullmatch(tag) else html.escape(tag)


def _image(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    source, label = html.escape(str(tokens[index].attrs["src"])), html.escape(tokens[index].content)
    if not _FIGURE.fullmatch(source):
        return f"<em>[A figure that is not in the hand-in: {label} {source[:200]}]</em>"
    if source.endswith(".pdf"):
        return f'<a href="{source}">{label or "A figure"} (download the PDF)</a>'
    return f'<a href="{source}"><img src="{source}" alt="{label}"></a>'


def _markdown() -> MarkdownIt:
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("html_block")
    markdown.use(dollarmath_plugin, double_inline=True, allow_labels=False).use(amsmath_plugin)
    for rule in ("math_inline", "math_inline_double", "math_block", "amsmath"):
        markdown.add_render_rule(rule, _maths)
    markdown.add_render_rule("html_inline", _typed_html)
    markdown.add_render_rule("image", _image)
    return markdown


_MARKDOWN = _markdown()
