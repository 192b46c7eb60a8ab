"""Wherever a student puts an answer, it reaches the marker. All notebooks here are synthetic."""

import base64
import io
import json
import random
import re
import zipfile
from html import escape

import pytest

import essays
from essays import png, writing_in
from grader.formats import bundle as bundles
from grader.formats.written import Answer
from grader.handin.files import gather
from grader.handin.written.composing import find
from grader.handin.written.signs import Questionnaire
from grader.reports.answers.rendering import as_html
from grader.student import preview

PNG = base64.b64encode(png()).decode()
# The last cells of the handout's notebook, with an answer in each place.
BIAS_QUESTION, BIAS, CURVES_QUESTION, CURVES, END = range(-5, 0)


@pytest.fixture(scope="module")
def handout(tmp_path_factory):
    return essays.shared_release(tmp_path_factory) / "handout"


@pytest.fixture(params=["today", "release 0.2"])
def read(request, handout):
    code = Questionnaire.of(bundles.read_public(handout)).code
    return lambda cells, **files: writing_in(
        {"hw.ipynb": json.dumps({"cells": cells})} | files, handout if request.param == "today" else None, code
    )


@pytest.fixture
def blank(handout):
    cells = json.loads((handout / "essay.ipynb").read_text())["cells"]
    return [cell | {"source": "".join(cell["source"])} for cell in cells]


@pytest.fixture
def cells(blank):
    made = [dict(cell) for cell in blank]
    made[BIAS]["source"], made[CURVES]["source"] = "Noise.", "SARSA."
    return made


def cell(source, kind="markdown", **more):
    return {"cell_type": kind, "id": "mine", "metadata": {}, "source": source} | more


def texts(writing):
    return [found.answer.text for found in writing.answers.values()]


def test_an_untouched_handout_is_evidence_that_nothing_was_written(read, blank, handout):
    for writing in read(blank), read([], **{each.path: each.data for each in gather(handout).uploads}):
        assert texts(writing) == ["", ""] and not writing.loose
        assert [found.doubts for found in writing.answers.values()] == [[], []]


@pytest.mark.parametrize(
    "typed",
    [
        "## curves (4 points)\n\nPlot both agents' returns.\n\nWhich is safer, and why?",
        "## curves (4 points)\nPlot both agents' returns.",
        "**Curves (4 pts)**",
        "Plot both agents'\nreturns. Which is safer, and why?",
        "### Question 2: curves",
        "# `curves`",
    ],
)
def test_a_question_that_was_retyped(read, cells, typed):
    cells[CURVES_QUESTION:END] = [cell(typed), cell("SARSA.")]
    assert texts(read(cells)) == ["Noise.", "SARSA."]


@pytest.mark.parametrize("kind", ["code", "raw"])
@pytest.mark.parametrize("place", [BIAS_QUESTION, BIAS, CURVES_QUESTION, END])
def test_a_cell_of_another_kind(read, cells, kind, place):
    cells[place]["cell_type"] = kind
    writing = read(cells)
    assert [[part.text for part in found.answer.all_parts] for found in writing.answers.values()] == [
        ["Noise."],
        ["SARSA."],
    ]


def test_cells_that_were_merged_split_or_deleted(read, cells):
    merged = cell("\n\n".join(each["source"] for each in cells[BIAS_QUESTION:]))
    above, _, divider = cells[CURVES_QUESTION]["source"].rpartition("\n\n")
    split = [*cells[:CURVES_QUESTION], cell(above), cell(divider), *cells[CURVES:]]
    without_questions = [*cells[:BIAS_QUESTION], cells[BIAS], cells[CURVES]]
    for changed in [*cells[:BIAS_QUESTION], merged], split, without_questions:
        writing = read(changed)
        assert texts(writing) == ["Noise.", "SARSA."] and not writing.loose


def test_a_title_inside_an_answer_stays_in_it(read, cells):
    cells[BIAS]["source"] = "## Curves\n\nThey are noisy.\n\nCurves: see above."
    assert texts(read(cells)) == [cells[BIAS]["source"], "SARSA."]
    cells[CURVES]["source"] = ""
    assert "run into another question's answer" in read(cells).answers["curves"].doubts[0]


@pytest.mark.parametrize(
    "place, added",
    [
        (99, cell("It is SARSA.")),
        (99, cell("It is SARSA.", "raw")),
        (99, cell("# It is SARSA.", "code")),
        (99, cell("print(a)", "code", outputs=[{"text": "It is SARSA."}])),
        (99, cell("It is SARSA.", metadata={"rlgrade_answer": "bias"})),
        (1, cell("It is SARSA.")),
        (1, cell("# I think it is SARSA.", "code")),
        (1, cell('a = """I think it is SARSA."""\nprint(a)', "code", outputs=[{"text": "I think it is SARSA."}])),
        (1, cell("a = 'I think it is SARSA.'", "code")),
        (1, cell("def answer():\n    return 'I think it is SARSA.'", "code")),
        (1, cell('def answer():\n    """I think it is SARSA."""', "code")),
        (1, cell("print(a)", "code", outputs=[{"text": "I think it is SARSA."}])),
        (1, cell("show(a)", "code", outputs=[{"data": {"text/markdown": "It is SARSA."}}])),
        (1, cell("x = 1\n# I think it is SARSA.", "code")),
        (1, cell("x = 1  # curves: is SARSA.", "code")),
        (1, cell("I think it is SARSA.", "code")),
        (1, cell("%%markdown\nI'm sure that it is SARSA.", "code")),
    ],
)
def test_writing_outside_the_answers_is_kept_and_rules_out_a_0(read, cells, place, added):
    cells[CURVES]["source"] = ""
    cells.insert(place, added)
    writing = read(cells)
    (passage,) = writing.passages
    assert texts(writing) == ["Noise.", ""] and "is SARSA." in passage.content.text
    assert passage.place in writing.answers["curves"].doubts[0]


@pytest.mark.parametrize(
    "name, content",
    [
        ("report.pdf", b"%PDF"),
        ("scan.jpg", png()),
        ("report.docx", b"PK"),
        ("notes.txt", "It is noise."),
        ("onlinetext.html", "<p>It is noise.</p>"),
        ("sarsa.py", "# bias: it is noise\nx = 1"),
        ("sarsa.py", "mine = 'It is the noise.'\nprint(mine)"),
        ("hw.ipynb", '{"cells": [{"sou'),
        ("hw.ipynb", ""),
        ("answers/bias.py", "'Noise.'"),
        ("bias.md", b"{\\rtf1 Noise}"),
    ],
)
def test_any_file_that_may_hold_the_answer_rules_out_a_0(handout, name, content):
    assert name in " ".join(writing_in({name: content}, handout).answers["bias"].doubts)
    assert not writing_in({name: content, "a/bias.md": "A.", "curves.md": "B."}, handout).loose


def test_ordinary_code_is_no_writing_and_nor_is_any_while_every_answer_is_there(read, blank, cells):
    code = (
        "%pip install a b c d\ndef f(a):  # as in the book\n"
        "    # move it toward the target\n    assert a is not None, 'there must be an a'\n"
        "    return [b for b in a if b not in a]\nprint(f([1]))"
    )
    ours = cell("grader.notebook.learn()", "code", outputs=[{"text": "All of the checks passed."}])
    assert not read([cell(code, "code", outputs=[{"text": "[]"}]), ours, *blank]).loose
    plot = cell("plot()", "code", outputs=[{"data": {"image/png": PNG}}])
    assert read([plot, *blank]).contents and not read([plot, *cells]).loose


def test_a_shipped_handout_has_no_writing(generated):
    handout = generated("experiments") / "handout"
    writing = find(gather(handout), Questionnaire.of(bundles.read_public(handout)))
    assert writing.answers and not writing.loose


def test_a_saved_preview_is_no_writing(read, cells, handout):
    shown = {"data": {"text/html": preview.as_html(bundles.read_public(handout), handout)}}
    assert not read([*cells, cell("import grader.notebook as kit\nkit.preview()", "code", outputs=[shown])]).loose


def test_data_and_the_labs_plots_are_no_writing(handout):
    files = {"runs/a.png": png(), "returns.csv": "1,2", "requirements.txt": "torch", "a.py": "bias = 1  # bias term"}
    assert writing_in(files, handout).answers["bias"].doubts == []


def test_one_file_with_a_title_for_each_answer():
    assert texts(writing_in({"answers.md": "# Bias\nNoise.\n\n# Curves\nSARSA."})) == ["Noise.", "SARSA."]


def test_no_edit_of_the_cells_loses_a_word_or_gives_an_unseen_0(handout, cells):
    """Except for an answer that is moved under the other question with nothing left to say so."""
    edits = [
        lambda cells, at: cells[at].update(cell_type=rng.choice(["code", "raw"])),
        lambda cells, at: cells[at].update(metadata={}),
        lambda cells, at: cells[at].update(source=cells[at]["source"].partition("<!--")[0]),
        lambda cells, at: cells.insert(at, dict(cells[at])),
        lambda cells, at: cells[at]["source"] in ("Noise.", "SARSA.") or cells.pop(at),
        lambda cells, at: (
            cells[at - 1].update(source=f"{cells[at - 1]['source']}\n\n{cells[at]['source']}") or cells.pop(at)
        ),
    ]
    for seed in range(300):
        rng, changed = random.Random(seed), [dict(each) for each in cells]
        for _ in range(rng.randint(1, 4)):
            rng.choice(edits)(changed, rng.randint(-5, -1) if changed[-6]["cell_type"] != "code" else -1)
        held = json.dumps({"cells": changed})
        writing = writing_in({"hw.ipynb": held}, handout)
        seen = " ".join(texts(writing) + [each.content.text for each in writing.passages])
        for word, found in zip(["Noise.", "SARSA."], writing.answers.values(), strict=True):
            assert word not in held or (word in seen and (found.doubts or not found.answer.is_empty)), seed


@pytest.mark.parametrize(
    "output, shown",
    [
        ({"data": {"text/markdown": "**-21**", "text/plain": "<a.Markdown object>"}}, "<strong>-21</strong>"),
        ({"data": {"text/latex": "$a_1 * b_1$", "text/plain": "<a.Math object>"}}, "$a_1 * b_1$"),
        ({"data": {"text/html": f'<img src="data:image/png;base64,{PNG}">'}}, '<img src="figures/'),
        (
            {"data": {"text/html": '<style>\n#T_a_0 {\n color: red;\n}</style><table><td id="T_a_0">9</td></table>'}},
            '<td style="color:red">9',
        ),
        ({"data": {"text/html": "<script>plot()</script>", "text/plain": "<a.HTML object>"}}, "interactive output"),
        ({"data": {"application/json": {"mean": 3}, "text/plain": "<a.JSON object>"}}, "mean&quot;: 3"),
        ({"ename": "KeyError", "evalue": "'a'"}, "KeyError: "),
        ({"text": ["\x1b[31m10%\r", "100%\n"]}, "<pre>100%</pre>"),
    ],
)
def test_a_saved_output_shows_its_richest_safe_form(read, cells, output, shown):
    cells.insert(CURVES_QUESTION, cell("show()", "code", outputs=[output]))
    html = as_html(read(cells).answers["bias"].answer)
    assert shown in html and "object" not in html and "<script" not in html


def test_a_pasted_figure_that_is_shown_twice_is_kept_once(read, cells):
    cells[BIAS] = cell("![](attachment:a%20b.png) " * 2, attachments={"a b.png": {"image/png": PNG}})
    found = read(cells).answers["bias"]
    assert as_html(found.answer).count("<img") == 2 and len(found.contents) == 1 and not found.warnings


def test_a_macro_from_an_earlier_cell_comes_along_and_a_slip_does_not(read, cells):
    cells[BIAS]["source"] = "$\\newcommand{\\E}{\\mathbb{E}}$\n\n```\nnever closed"
    cells[CURVES:END] = [cell("```\nnor this"), cell("**So** $\\E$")]
    html = as_html(read(cells).answers["curves"].answer)
    assert "newcommand" in html and "<strong>So</strong>" in html


@pytest.mark.parametrize("text_encoding", ["gbk", "utf-8"])
def test_a_code_page_is_named_and_a_figure_with_a_name_in_one_is_found(tmp_path, text_encoding):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("bias.md", "噪声 ![](回报.png)".encode(text_encoding))
        archive.writestr("AAAA.png", png())
        archive.writestr("BBBB.png", png("red"))
    named = (
        buffer.getvalue().replace(b"AAAA.png", "回报.png".encode("gbk")).replace(b"BBBB.png", "损失.png".encode("gbk"))
    )
    (tmp_path / "a.zip").write_bytes(named)
    found = find(gather(tmp_path / "a.zip"), Questionnaire({"bias": "Why?"})).answers["bias"]
    assert list(found.contents.values()) == [png()]
    assert ["may have been misread" in each for each in found.warnings] == [True] * (text_encoding == "gbk")


@pytest.mark.parametrize(
    "typed, shown",
    [
        ("So\n$$\na\n+ b\n- c\n$$", "$$\na\n+ b\n- c\n$$"),
        ("|A|B|\n|-|-|\n|$p(a|s)$|safe|", "<td>$p(a|s)$</td>\n<td>safe</td>"),
        ("\\begin{align}a\\\\[2pt]*b*\\end{align}", "a\\\\[2pt]*b*"),
        ("~~~\n$a \\(b\\)\n~~~\n*c* $", "$a \\(b\\)\n</code></pre>\n<p><em>c</em>"),
        ("`$` *a* `$`", "<em>a</em>"),
        ("$a<b$ and @@0@@", "$a&lt;b$ and @@0@@"),
        ('<table><tr><td rowspan="2">a', 'rowspan="2"'),
        ("The state <s> and <state>", "&lt;s&gt; and &lt;state&gt;"),
        ("<!-- my answer -->", "my answer"),
        ("<div>\na < b <script>c</script>", "a &lt; b &lt;script&gt;c"),
    ],
)
def test_markdown_leaves_maths_alone_and_hides_no_word(typed, shown):
    assert shown in as_html(Answer(typed))


def left_out(typed):
    return re.findall(r"<code class=.word.>(.*?)</code>", as_html(Answer(typed)))


@pytest.mark.parametrize(
    "typed, words",
    [
        ("if a<b and c>d, **b** wins", "b and c"),
        ("a<b>c", "b"),
        ("|x|y|\n|-|-|\n| P(a|s) | 0.25 |\n| |TD| error | ✓ |", "0.25 error ✓"),
        ("$G = 50% of V$ and 5% more", "% of V"),
        ("It costs \\$5, 50% more than \\$3.", "% more than"),
        ("$a \\phantom{+ bias}$", "bias"),
        ("As is known.\n\n[1]: Sutton2018", "1 Sutton2018"),
        ("As in [1].\n\n[1]: Sutton2018", "Sutton2018"),
        ("Take Q[s](a)", "a"),
        ("So 2*3*4", "*"),
        ("```SARSA is safer\nx\n```", "is safer"),
    ],
)
def test_what_the_drawing_leaves_out_is_named_and_the_source_is_shown(typed, words):
    assert left_out(typed) == words.split()
    assert f"<pre>{escape(typed)}</pre>" in as_html(Answer(typed))


@pytest.mark.parametrize(
    "typed",
    [
        "# A *b* __c__\n\n1. d\n2. e\n\n- [x] f\n> 3) g\n\n~~h~~ &gamma; `&gamma; <b and c>` 50% of $5",
        "$50\\% \\text{ of } a<b$, `$5% x$` and Q*(s,a) or V*(s)",
        "```python\nprint(f'a\\nb{1e5}', 2*3)\n```\n\n    $ 5% x $",
        "[The book](https://a.example/é?b=1&c=2), <https://a.example>, [it][r], [up](#top)\n\n[r]: https://b.example",
        '<table border=1><tr><td rowspan="2" nowrap>a<br/>b<td><font color=red>c</font></table><hr> <s> <!-- d -->',
        "![Both returns](gone.png) <img src=a.png width=9> <details open><summary>a</summary>b</details>",
    ],
)
def test_markup_is_not_taken_for_a_loss(typed):
    assert left_out(typed) == []
