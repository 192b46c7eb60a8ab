"""Written questions, from the manifest to the result."""

import base64
import json
import re
import shutil
import zipfile

import pytest
from click.testing import CliRunner

import essays
from essays import MANIFEST, MODEL, answered, png, writing_in
from grader.cli import main
from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.judge import Judge
from grader.platforms import classroom50, gradescope, junit
from grader.student.updating import update
from kernels import Kernel
from synthetic import answer, write


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return essays.shared_release(tmp_path_factory)


@pytest.fixture
def work(out, tmp_path):
    return write(shutil.copytree(out / "handout", tmp_path / "work"), {"sarsa.py": answer("sarsa_update")})


@pytest.fixture(scope="module")
def warm(out):
    with Judge(bundles.read_public(out / "handout")) as judge:
        yield judge


def found_in(files):
    return writing_in(files).answers


def texts_in(files):
    return {question: each.answer.text for question, each in found_in(files).items()}


def test_an_assignment_may_have_no_code(tmp_path):
    out = essays.release(tmp_path, MANIFEST.replace("[tasks]\nsarsa_update = 10", ""))
    assert "function" not in (out / "handout/README.md").read_text()
    write(out / "handout", {"answers/bias.md": "Noise."})
    with Judge(bundles.read_public(out / "handout")) as judge:
        assert [task.status for task in judge.grade(out / "handout").tasks] == ["unmarked", "not_started"]
    verified = CliRunner().invoke(main, ["verify", str(tmp_path / "essay/assignment.toml")])
    assert verified.exit_code == 0 and "no code to verify" in verified.output


def test_only_the_autograder_has_the_model_answer_and_rubric(out):
    for path in [*(out / "handout").rglob("*"), *(out / "autograder/classroom50").rglob("*")]:
        content = path.read_bytes() if path.is_file() else b""
        assert MODEL.encode() not in content and b"Names the noise" not in content and b"off the cliff" not in content
    solved = found_in({"solved.ipynb": (out / "autograder/essay-solved.ipynb").read_bytes()})
    assert solved["bias"].answer.text == MODEL
    assert list(solved["curves"].contents.values()) == [png("gold")]


@pytest.mark.parametrize(
    "manifest, files, complaint",
    [
        (MANIFEST, {"handout.md": f"Hint: *{MODEL.upper()}*"}, "would give away the model answer to bias"),
        (MANIFEST, {"answers/curves.md": "![](gone.png)"}, "the model answer to curves shows gone.png"),
        (MANIFEST.replace("written.bias", "written.score"), {}, "has the name of another task, or of a column"),
        (MANIFEST.replace("written.bias", 'written."../x"'), {}, "cannot be a written question's id"),
        (MANIFEST.replace("{ text", '{ id = "a", text'), {}, "have the same id"),
        (MANIFEST.replace("-3", "-5"), {}, "curves is out of 4"),
        (MANIFEST.replace("\\\\max", "\\theta"), {}, "backslash in bias was read as an escape"),
    ],
)
def test_a_faulty_question_is_refused(tmp_path, manifest, files, complaint):
    with pytest.raises(Refusal, match=complaint):
        essays.release(tmp_path, manifest, files)
    assert not (tmp_path / "out/handout").exists()


def test_the_answer_is_whatever_the_student_added_to_the_file(out):
    stub = (out / "handout/answers/bias.md").read_text()
    for untouched in [stub, stub.replace("\n", "\r\n").encode("utf_16"), stub.replace(" ", "\xa0\n"), " \n"]:
        assert texts_in({"answers/bias.md": untouched})["bias"] == ""
    for path in ["answers/bias.md", "bias.md", "hw/Answers/Bias.MD", "bias-1.md", "bias.md.txt", "renamed.md"]:
        assert texts_in({path: f"{stub}Noise – é".encode("cp1252")}) == {"bias": "Noise – é", "curves": ""}
    assert texts_in({"answers/bias.md": "0"})["bias"] == "0"
    assert "overestimate? Noise." in texts_in({"bias.md": stub.replace("?", "? Noise.")})["bias"]


def test_an_answer_in_a_notebook_takes_in_its_cells_and_their_plots(out):
    notebook = (out / "handout/essay.ipynb").read_text()
    assert texts_in({"hw.ipynb": notebook}) == {"bias": "", "curves": ""}
    red, blue = (base64.b64encode(png(colour)).decode() for colour in ("red", "blue"))
    pasted = {"cell_type": "markdown", "source": "![](attachment:a.png)", "attachments": {"a.png": {"image/png": red}}}
    plot = {"cell_type": "code", "source": "plot()", "outputs": [{"data": {"image/png": blue}}]}
    copied = {"cell_type": "markdown", "source": "SARSA.", "metadata": {"rlgrade_answer": "bias"}}
    content = json.loads(answered(answered(notebook, "bias", "Noise.", "More."), "curves", copied, pasted, plot))
    content["cells"].append({"cell_type": "code", "source": "scratch = 1"})
    found = found_in({"hw.ipynb": json.dumps(content)})
    assert found["bias"].answer.text == "Noise.\n\nMore."
    assert list(found["curves"].contents.values()) == [png("red"), png("blue")]
    assert found["curves"].answer.text.startswith("SARSA.") and "scratch" not in found["curves"].answer.text

    both = found_in({"hw.ipynb": json.dumps(content), "answers/bias.md": "Luck."})["bias"]
    assert "Luck." in both.answer.text and "Noise." in both.answer.text and "different answers" in both.warnings[0]


@pytest.mark.parametrize(
    "reference",
    ["![](../runs/my plot.png)", '![a](runs/my%20plot.png "b")', '<img width=9 src="C:\\hw\\My Plot.PNG">'],
)
def test_a_figure_is_found_however_its_path_is_typed(reference):
    found = found_in({"answers/curves.md": reference, "runs/my plot.png": png()})["curves"]
    assert list(found.contents.values()) == [png()] and found.warnings == []


def test_an_answer_changes_version_with_its_figure_and_not_with_its_line_endings():
    def version(text, figure):
        return found_in({"curves.md": text, "a.png": figure})["curves"].answer.version

    assert version("A\n![](a.png)", png()) == version("A\r\n![](a.png)\r\n", png())
    assert version("A\n![](a.png)", png()) != version("A\n![](a.png)", png("red"))


def test_an_answer_past_the_limit_is_cut_and_a_pasted_figure_does_not_count():
    pasted = f"![](data:image/png;base64,{'A' * 400_000})"
    assert found_in({"bias.md": pasted})["bias"].problems == []
    found = found_in({"bias.md": pasted + "word " * 400_000})["bias"]
    assert "over 100,000 characters" in found.problems[0] and len(found.answer.figures) == 1


def test_submit_packs_the_answers_and_names_what_it_leaves(work):
    write(work, {"answers/curves.md": "![](a.png)", "answers/a.png": png(), "b.png": png("red"), "notes.csv": "1,2"})
    write(work, {"README.md": (work / "README.md").read_text() + "\nMy answer."})

    def packed():
        done = CliRunner().invoke(main, ["submit", str(work)])
        assert done.exit_code == 0, done.output
        return done.output, zipfile.ZipFile(work / "submission.zip").namelist()

    said, names = packed()
    assert names == ["README.md", "answers/a.png", "answers/curves.md", "b.png", "sarsa.py"]
    assert "bias: No answer was found" in said and "no question in submission.zip/README.md" in said
    assert "10/10" in said and "earn 0" not in said
    assert "<p>My answer.</p>" in (work / "grading/answers-preview.html").read_text()

    write(work, {"answers/bias.md": "Noise."})
    said, names = packed()
    assert names == ["answers/a.png", "answers/bias.md", "answers/curves.md", "sarsa.py"]
    assert "left out of the pack, because no answer uses them: README.md, b.png, notes.csv." in said


def test_only_an_answer_that_is_nowhere_earns_0_and_a_student_is_told_of_either(work, warm, tmp_path):
    write(work, {"answers/curves.md": "SARSA."})
    result = warm.grade(work)
    assert result.tasks[1].score == 0 and "empty, and so earn 0: bias." in result.headline
    result = warm.grade(write(work, {"report.pdf": b"%PDF"}))
    assert result.tasks[1].score is None and "report.pdf" in result.tasks[1].message and not result.passed
    assert "look for it before giving 0" in gradescope.results(result)["tests"][1]["output"]
    junit.write(result, tmp_path / "junit.xml")
    assert 'failures="1"' in (tmp_path / "junit.xml").read_text()


def test_a_waiting_answer_is_no_error_and_no_zero_on_any_platform(work, warm, tmp_path):
    assert not warm.grade(work).passed
    result = warm.grade(write(work, {"answers/bias.md": "Noise.", "answers/curves.md": "SARSA."}))
    assert result.passed and result.score == 10 and result.headline.startswith("10/10")
    assert [(task.status, task.score) for task in result.tasks[1:]] == [("unmarked", None)] * 2

    record = gradescope.results(result)
    assert record["score"] == 10 and not record["extra_data"]["grader_error"]
    assert record["tests"][1].keys() == {"name", "number", "output"} and "Noise." in record["tests"][1]["output"]
    record = classroom50.record(result, {})
    assert (record["score"], record["max-score"], len(record["tests"])) == (10, 10, 1)
    junit.write(result, tmp_path / "junit.xml")
    assert 'failures="0" errors="0" skipped="2"' in (tmp_path / "junit.xml").read_text()


def test_check_in_a_kernel_reads_the_saved_notebook_or_says_that_it_cannot(work):
    write(work, {"essay.ipynb": answered((work / "essay.ipynb").read_text(), "bias", "Noise.")})
    with Kernel(work) as kernel:
        shown = kernel.run("from grader.notebook import check", "check()")
        assert re.findall(r"(?m)^  (\w+) ", shown) == ["pass", "mark", "todo"] and "saved files" not in shown
        kernel.run("import grader.notebook as kit", "kit.display = lambda page: print(page.data)")
        assert "<p>Noise.</p>" in kernel.run("kit.preview()")
        shown = kernel.run("import sys\nsys.modules['google.colab'] = sys", "check()")
    assert "empty" not in shown and "check these yourself: bias and curves" in shown
    assert "cannot be seen from here" in shown and "In this kernel: 10/10" in shown


def test_an_update_keeps_each_answer_with_its_question(work, tmp_path):
    notebook = answered((work / "essay.ipynb").read_text(), "bias", "Noise.", "More.")
    write(work, {"essay.ipynb": notebook, "answers/curves.md": (work / "answers/curves.md").read_text() + "SARSA."})
    added = '[written.added]\nprompt = "And?"\npoints = 1\n\n[written.curves]'
    corrected = MANIFEST.replace("[written.curves]", added).replace("Why", "How").replace("safer", "better")
    update(work, essays.release(tmp_path, corrected) / "handout.zip")
    names = ["essay.ipynb", "answers/bias.md", "answers/added.md", "answers/curves.md"]
    writing = writing_in({name: (work / name).read_bytes() for name in names}, work)
    assert [each.answer.text for each in writing.answers.values()] == ["Noise.\n\nMore.", "", "SARSA."]
    assert writing.answers["added"].doubts == []
    assert "better" in (work / "answers/curves.md").read_text()
