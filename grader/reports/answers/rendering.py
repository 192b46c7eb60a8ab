"""Anyone's answer as HTML that can run no script and fetch nothing. Its maths stays text, for `maths.js` to draw."""

import html
import re
from collections.abc import Callable, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import mathjax
import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer

from grader.formats.written import Answer, Figure, Part
from grader.reports.answers import losses
from grader.reports.answers.formulas import Formulas

# What a page needs beside the HTML, in this order. MathJax's one file holds its fonts and all its extensions.
ASSETS = {
    "answer.css": Path(__file__).with_name("answer.css"),
    "maths.js": Path(__file__).with_name("maths.js"),
    "mathjax.js": Path(str(resources.files(mathjax)), "static/mathjax/es5/tex-svg-full.js"),
}

_MAX_COLOURED = 50_000  # characters
_MOST_NAMED = 12  # words that a drawing leaves out
_TAGS = {
    "a", "abbr", "b", "big", "blockquote", "br", "caption", "center", "cite", "code", "col", "colgroup", "dd", "del",
    "details", "div", "dl", "dt", "em", "figcaption", "figure", "font", "h1", "h2", "h3", "h4", "h5", "h6", "hr", "i",
    "img", "ins", "kbd", "li", "mark", "ol", "p", "pre", "q", "s", "samp", "small", "span", "strike", "strong", "sub",
    "summary", "sup", "table", "tbody", "td", "tfoot", "th", "thead", "tr", "tt", "u", "ul", "var",
}  # fmt: skip
_ATTRIBUTES = {
    "*": {"align", "style"},
    "a": {"href", "download"},
    "font": {"color", "size"},
    "img": {"src", "alt", "width", "height"},
    "ol": {"start", "type"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan"},
}
_STYLES = {
    "background-color", "border", "color", "font-size", "font-style", "font-weight", "padding", "text-align",
    "text-decoration", "vertical-align", "width",
}  # fmt: skip
_CLASSES = {"span": {"aside", "c", "c1", "k", "kc", "kn", "mf", "mi", "nc", "nf", "ow", "s", "s1", "s2", "sa", "sd"}}
_TYPED = re.compile(r"<!--(?P<comment>.*?)(?:-->|\Z)|</?(?P<name>[a-zA-Z][\w-]*)(?:[\s/][^<>]*)?>|<", re.DOTALL)
_IMAGE = re.compile(r"<img\b[^<>]*>", re.IGNORECASE)
_TICK_BOX = re.compile(r"(<li>\s*(?:<p>)?)\[([ xX])\] ")


def _in_the_graded_folder(figure: Figure) -> str:
    return f"figures/{figure.file}"


def as_html(answer: Answer, address_of: Callable[[Figure], str] = _in_the_graded_folder) -> str:
    """A part whose drawing shows less than was typed has a warning and its source above it."""
    addresses = {figure.name: address_of(figure) for figure in answer.figures}
    pieces = []
    for part in answer.all_parts:
        drawn = _part(part, addresses)
        if part.kind in ("markdown", "latex") and (words := losses.left_out(part.text, drawn)):
            pieces.append(_as_typed(part.text, words))
        pieces.append(f'<div class="part {part.kind}">{drawn}</div>')
    return "".join(pieces)


def prompt_as_html(prompt: str) -> str:
    return f'<div class="part markdown">{_part(Part("markdown", prompt), {})}</div>'


def _as_typed(source: str, words: list[str]) -> str:
    named = " ".join(f'<code class="word">{html.escape(word[:40])}</code>' for word in words[:_MOST_NAMED])
    more = " and more" if len(words) > _MOST_NAMED else ""
    return (
        f'<div class="as-typed"><strong>The drawing below leaves out some of what was typed:</strong> {named}{more}. '
        f"As it was typed:<pre>{html.escape(source)}</pre></div>"
    )


def coloured(code: str) -> str:
    if len(code) > _MAX_COLOURED:
        return html.escape(code[: 4 * _MAX_COLOURED])
    return highlight(code, PythonLexer(), HtmlFormatter(nowrap=True))


def _part(part: Part, addresses: dict[str, str]) -> str:
    match part.kind:
        case "markdown":
            formulas = Formulas(part.text)
            markup = _MARKDOWN.render(formulas.text, {"source": part.text.lower()})
            markup = _TICK_BOX.sub(lambda box: f"{box[1]}{'☐' if box[2] == ' ' else '☑'} ", markup)
            return _cleaned(formulas.put_back(markup), addresses)
        case "html":
            return _cleaned(part.text, addresses)
        case "code":
            return f"<pre>{coloured(part.text)}</pre>"
        case "raw" | "printed":
            return f"<pre>{html.escape(part.text)}</pre>"
        case _:
            return html.escape(part.text)


def _cleaned(markup: str, addresses: dict[str, str]) -> str:
    def only_safe_addresses(tag: str, attribute: str, value: str) -> str | None:
        if attribute not in ("src", "href"):
            return value
        is_a_web_link = attribute == "href" and value.startswith(("https://", "http://"))
        return value if is_a_web_link else addresses.get(value)

    return nh3.clean(
        _IMAGE.sub(lambda tag: _figure(tag[0], addresses), markup),
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        attribute_filter=only_safe_addresses,
        allowed_classes=_CLASSES,
        filter_style_properties=_STYLES,
        set_tag_attribute_values={"a": {"target": "_blank"}, "details": {"open": ""}},
    )


def _figure(tag: str, addresses: dict[str, str]) -> str:
    found = re.search(r"""(?i)\bsrc\s*=\s*("[^"]*"|'[^']*'|[^\s<>]*)""", tag)
    source = found[1].strip("\"'") if found else ""
    if source not in addresses:
        return _aside(f"A figure that is not in the hand-in: {html.unescape(source)[:200]}")
    if source.endswith(".pdf"):
        return f'<a href="{source}" download="{source}">Download the PDF</a>'
    return tag if addresses[source].startswith("data:") else f'<a href="{source}">{tag}</a>'


def _aside(text: str) -> str:
    return f'<span class="aside">[{html.escape(text)}]</span>'


def _typed_html(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, str]) -> str:
    """Tags for layout work. What JupyterLab would drop shows as text, so that the marker misses no word."""

    def shown(tag: re.Match[str]) -> str:
        if tag["comment"] is not None:
            return _aside(f"A hidden comment: {tag['comment'].strip()}") if tag["comment"].strip() else ""
        name = (tag["name"] or "").lower()
        is_a_symbol = name in ("a", "s", "q") and f"</{name}>" not in env["source"]  # an action, a state or a value
        return tag[0] if name in _TAGS and not is_a_symbol else html.escape(tag[0])

    return _TYPED.sub(shown, tokens[index].content)


def _markdown() -> MarkdownIt:
    def highlighted(code: str, language: str, attributes: str) -> str:
        return coloured(code) if language in ("python", "py") else ""

    options = {"highlight": highlighted, "strikethrough_single_tilde": True}
    markdown = MarkdownIt("commonmark", options).enable(["table", "strikethrough"])
    markdown.add_render_rule("html_inline", _typed_html)
    markdown.add_render_rule("html_block", _typed_html)
    return markdown


_MARKDOWN = _markdown()
