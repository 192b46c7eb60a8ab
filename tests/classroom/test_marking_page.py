"""`grade mark`, in a real browser."""

import contextlib
import shutil
import signal
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request
from functools import partial

import pytest

from essays import answered
from grader.classroom.folder import GradedFolder
from grader.classroom.marking.server import serving
from synthetic import definition

pytestmark = pytest.mark.slow


class Marker:
    def __init__(self, page, address):
        self.page, self.address = page, address
        self.outside, self.scripts = [], []
        page.on("request", lambda sent: sent.url.startswith(address) or self.outside.append(sent.url))
        page.on("dialog", lambda dialog: (self.scripts.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: self.scripts.append(str(error)))
        page.goto(address)
        self.keys("")

    def keys(self, typed):
        """All at once, as a quick marker would, without waiting for the page."""
        for place, run in enumerate(typed.split("\x1b")):
            if place:
                self.page.keyboard.press("Escape")
            self.page.keyboard.type(run)
        self.page.wait_for_selector("body[aria-busy=false]")

    def open(self, student):
        self.page.set_checked("#names", True)
        self.keys("l")
        self.page.locator("#list").get_by_text(student, exact=True).click()
        self.keys("")

    def sees(self, selector):
        return self.page.inner_text(selector)


@pytest.fixture
def marking(page, tmp_path):
    @contextlib.contextmanager
    def as_marker(name):
        with serving(tmp_path / "graded", name, 0, print) as address, page.context.browser.new_context() as context:
            marker = Marker(context.new_page(), address)
            yield marker
            assert (marker.outside, marker.scripts) == ([], [])

    return as_marker


def test_a_class_of_300_by_keyboard(course_of_essays, marking):
    office = course_of_essays
    shutil.rmtree(office.path / "class")
    office.write(
        {
            f"class/Student {n:03}_{n}_assignsubmission_file/bias.md": f"Answer {n}\n\nBy Student {n:03}"
            for n in range(300)
        }
    )
    code = f"from __future__ import annotations\n\n{definition('sarsa_update')}"
    office.write({f"class/Student {n:03}_{n}_assignsubmission_file/sarsa.py": code for n in range(300)})
    office.batch()

    def shown_student():
        return marker.sees("#answer").split()[1]

    with marking("one") as marker:
        assert "Student" not in marker.sees("body") and "biased upwards" in marker.sees("#model")
        assert "def sarsa_update" in marker.sees("#code")
        first = shown_student()
        marker.keys("12n1ncFor the third\x1b2p3,5\nn")
        assert marker.sees("#progress") == "3 of 300 marked"
        marker.page.keyboard.press("ArrowLeft")
        marker.keys("")
        third = shown_student()
        marker.page.keyboard.press("ArrowLeft")
        marker.keys("")
        second = shown_student()
        rows = office.rows("graded/marks/one.csv")
        saved = {student: (row["points"], row["comment"]) for student, row in rows.items()}
        assert saved == {first: ("6", ""), second: ("4", ""), third: ("3.5", "For the third")}

        marker.keys("p9\n")
        assert "from 0 to 6" in marker.sees("#error") and marker.page.input_value("#points") == "4"
    with marking("two") as marker:
        marker.page.get_by_label("Edit item 2").click()
        marker.page.fill("#item-points", "1")
        marker.keys("\n")
    scores = office.scores()
    assert [scores.pop(student) for student in (first, second, third)] == ["15", "14", "12.5"]
    assert set(scores.values()) == {""} and len(scores) == 297
    assert "Mentions bootstrapping (+1)" in office.page(third) and "For the third" in office.page(third)


def test_a_disagreement_and_a_changed_answer(course_of_essays, marking):
    office = course_of_essays
    office.write({"graded/marks/one.csv": "Task;Student;Points;Mine\nbias;a;1,5;keep é\n".encode("cp1252")})
    office.write({"graded/marks/two.csv": "student,task,points,comment\nb,bias,1,Too short\n"})
    office.batch()
    with marking("one") as marker:
        marker.open("b")
        marker.keys("fc=SUM(1) γ\x1b")
        assert marker.sees("#state") == "markers disagree" and "two gave 1\nToo short" in marker.sees("#others")
        assert GradedFolder(office.path / "graded").refresh().graded.grades[1].score is None
        marker.keys("o")
        assert marker.sees("#state") == "marked"
        assert GradedFolder(office.path / "graded").refresh().graded.grades[1].score == 16
        assert "Too short" not in office.page("b") and ">=SUM(1) γ<" in office.page("b")
        sheet = (office.path / "graded/marks/one.csv").read_text("utf_8_sig")
        assert "bias;a;1,5;keep é" in sheet and ";'=SUM(1) γ;" in sheet

        office.write({"class/b/answers/bias.md": "Other words."})
        office.batch()
        marker.keys("0")
        assert "changed since it was shown" in marker.sees("#error")
        assert (marker.sees("#answer"), marker.sees("#earlier")) == ("Other words.", "Noise.")
        assert marker.sees("#state") == "changed since it was marked" and office.scores()["b"] == ""
        marker.keys("k]aShows the spread")
        marker.page.fill("#item-points", "-0.5")
        marker.keys("\n3")
    assert office.scores() == {"a": "15", "b": "16", "c": "10"}


def test_nothing_of_a_students_runs_or_is_fetched(course_of_essays, marking, tmp_path_factory):
    office = course_of_essays
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="alert(1)"><script>alert(2)</script></svg>'
    )
    prose = (
        r"$\frac{a}{b}$ <s> <script>alert(3)</script> <img src=x onerror=alert(4)> <b onmouseover=alert(5)>bold</b> "
        r"[link](javascript:alert(6)) $\text{</math><img src=x onerror=alert(7)>}$ "
        r"$\href{javascript:alert(8)}{x} \mmlToken{mi}[href=javascript:alert(8)]{y} \require{physics}$ "
        f'<div id="points" style="position:fixed">x</div> ![](http://localhost/a.png) ![](a.svg) {svg}'
    )
    outputs = [{"data": {"text/html": "<script>alert(9)</script>"}}, {"data": {"image/svg+xml": svg + " "}}]
    cell = {"cell_type": "code", "source": "'</pre><script>alert(10)</script>'", "outputs": outputs}
    notebook = answered((office.path / "autograder/essay-solved.ipynb").read_text(), "bias", prose, cell)
    shutil.rmtree(office.path / "class/b")
    office.write({"class/b/hw.ipynb": notebook, "class/b/a.svg": svg})
    office.batch()
    with marking("one") as marker:
        marker.open("b")
        page = marker.page
        assert "<s> <script>alert(3)</script>" in marker.sees("#answer") and page.locator("#answer mfrac").count() == 1
        assert (
            page.locator("#answer :is(script, [id], [style*=fixed], [onerror], [onmouseover], [href^=j])").count() == 0
        )
        page.wait_for_load_state("networkidle")
        figures = page.eval_on_selector_all("#answer img[src]", "all => all.map(each => [each.src, each.naturalWidth])")
        assert [width for _, width in figures] == [9, 9]
        page.goto(figures[0][0])


def test_the_page_needs_its_token_and_its_own_host(course_of_essays):
    course_of_essays.batch()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def status(address, **headers):
        try:
            return direct.open(urllib.request.Request(address, headers=headers)).status
        except urllib.error.HTTPError as error:
            return error.code

    with serving(course_of_essays.path / "graded", "one", 0, print) as address:
        server = address.rsplit("/", 2)[0]
        assert server.startswith("http://127.0.0.1:") and status(f"{address}overview") == 200
        assert [status(f"{server}{path}") for path in ("/", "/overview", f"/{'0' * 32}/overview")] == [403] * 3
        assert status(f"{address}overview", Host="other.invalid") == 400
        assert status(f"{address}figures/..%2fclass.json") == 404
    assert "cannot name a marker's file" in course_of_essays.grade("mark graded --marker ../x", code=2)


def test_typing_changes_no_mark(course_of_essays, marking):
    office = course_of_essays
    office.batch()
    with marking("one") as marker:
        marker.open("b")
        marker.keys("1cToo short.\nfor 0 or x")
        marker.page.keyboard.press("Shift+Enter")
        marker.keys("2 of them\x1b")
        assert office.rows("graded/marks/one.csv")["b"]["comment"] == "Too short. ↵ for 0 or x ↵ 2 of them"
        marker.page.reload()
        marker.keys("")
        assert marker.page.input_value("#points") == "4" and marker.page.input_value("#comment").count("\n") == 2

        office.write({"class/b/answers/bias.md": "I do not know."})
        office.batch()
        marker.page.reload()
        marker.keys("")
        for comment in "Another comment", "":
            marker.page.fill("#comment", comment)
            marker.keys("\x1b")
            assert (marker.sees("#saved"), marker.sees("#state")) == ("Saved", "changed since it was marked")
        assert marker.sees("#changes del") == "Noise." and "earlier version 4" in marker.sees("#others")
    assert office.scores()["b"] == ""


def test_one_tab_never_undoes_another(course_of_essays, marking):
    office = course_of_essays
    office.batch()
    with marking("one") as first, marking("one") as second:
        first.open("b")
        second.open("b")
        first.keys("1cFirst.\x1b")
        second.keys("2")
        assert "changed elsewhere" in second.sees("#error") and second.page.input_value("#points") == "4"
        second.keys("2c Second.\x1b")
        first.keys("c Third.\x1b")
        assert first.page.input_value("#comment") == "First. Second.\nThird."
        first.keys("n")

        first.page.get_by_label("Edit item 1").click()
        first.page.fill("#item-points", "3")
        first.keys("\n")
        second.keys("x")
        assert "+3" in second.sees("#items") and second.page.input_value("#points") == "5"
    assert office.scores()["b"] == "15" and "First. Second. Third." in office.page("b")


def test_a_marker_says_which_question_some_writing_answers(course_of_essays, marking):
    office = course_of_essays
    office.write({"class/c/notes.txt": "Because of $\\frac{noise}{1}$."})
    assert "c: " in office.batch() and "belongs to no question in notes.txt" in office.rows()["c"]["note"]
    with marking("one") as marker:
        marker.open("c")
        assert marker.sees("#state") == "not found in its place"
        marker.page.get_by_text("This answers bias").click()
        marker.keys("1")
        assert marker.page.locator("#answer mfrac").count() == 1
        marker.keys("]")
        marker.open("c")
        assert "taken as a part of bias" in marker.sees("#passages")
        marker.keys("0")
    assert office.scores()["c"] == "14" and "What the marker took as your answer" in office.page("c")
    office.write({"class/c/notes.txt": "Other words."})
    office.batch()
    assert office.rows()["c"]["note"].count("has changed since it was marked") == 2


def test_the_page_says_what_a_drawing_or_a_key_did_not_do(course_of_essays, marking):
    office = course_of_essays
    office.write({"class/b/answers/bias.md": "$1 = 50% + 7$", "class/b/answers/curves.md": "SARSA."})
    office.write({"graded/marks/two.csv": "student,task,points\na,bias,3\n"})
    office.batch()
    office.write({"class/a/answers/bias.md": "Other words."})
    office.batch()
    with marking("one") as marker:
        marker.open("a")
        assert "Keep the mark of two" in marker.sees("#keep")
        marker.keys("k")
        assert (marker.sees("#state"), marker.page.input_value("#points")) == ("marked", "3")
        marker.open("b")
        assert marker.page.locator("#answer svg [data-mml-node=mn]").count() == 2
        assert "typed: % 7." in marker.sees(".as-typed") and marker.sees(".as-typed pre") == "$1 = 50% + 7$"
        marker.keys("k")
        assert "no outdated mark" in marker.sees("#error")
        marker.keys("]")
        marker.open("b")
        marker.keys("02")
        assert marker.sees("#sum") == "Your mark starts from no points. It cannot go below 0."
        marker.keys("2")
        assert marker.sees("#sum") == "You gave no points."


def test_points_and_a_comment_on_code(course_of_essays, marking):
    office = course_of_essays
    code = (office.path / "class/c/sarsa.py").read_text()
    office.write({"class/c/sarsa.py": code.replace("+=", "-=")})
    office.batch()
    with marking("one") as marker:
        marker.page.select_option("#code-tasks", "sarsa_update")
        marker.keys("")
        assert "-=" in marker.sees("#answer") and "Not met" in marker.sees("#feedback")
        marker.keys("aOnly a sign is wrong")
        marker.page.fill("#item-points", "7")
        marker.keys("\n1p-1\ncCheck the sign.\x1b")
    assert (office.scores()["c"], office.rows()["c"]["sarsa_update"]) == ("6", "6")
    told = ["A marker gave sarsa_update 6 of 10, in place of 0.", "Only a sign is wrong (+7)", "Check the sign."]
    assert all(each in office.page("c") for each in told)
    office.write({"class/c/sarsa.py": code})
    assert "code for sarsa_update, or what the checks give it, has changed" in office.batch()


def test_a_bad_row_and_a_restart_are_explained(course_of_essays, page):
    office = course_of_essays
    office.batch()
    page.context.set_offline(False)
    with serving(office.path / "graded", "one", 0, print) as address:
        office.write({"graded/marks/two.csv": "student,task,points\nb,bias,lots\n"})
        marker = Marker(page, address)
        marker.keys("1nl")
        assert "two.csv, line 2" in marker.sees("#error")
        (office.path / "graded/marks/two.csv").unlink()
        marker.keys("f")
        page.wait_for_selector("#error", state="hidden")
    with serving(office.path / "graded", "one", urllib.parse.urlsplit(address).port, print):
        marker.keys("f")
        assert "started again" in marker.sees("#error") and marker.scripts == []


def test_one_students_macros_never_reach_another(course_of_essays, marking):
    office = course_of_essays
    office.write({"class/b/answers/bias.md": r"$\def\max{\frac12} \max$"})
    office.batch()
    with marking("one") as marker:
        for student, fractions in ("b", 1), ("a", 0):
            marker.open(student)
            assert marker.page.locator("#answer mjx-container").count() == 1
            assert marker.page.locator("#answer mfrac").count() == fractions


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGHUP")
def test_closing_the_terminal_brings_the_grades_up_to_date(course_of_essays):
    office = course_of_essays
    office.batch()
    command = [sys.executable, "-m", "grader", "mark", "graded", "--no-browser"]
    hears_hangups = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=hears_hangups) as server:
        next(line for line in server.stdout if b"Ctrl-C" in line)
        office.write({"graded/marks/two.csv": "student,task,points\nb,bias,3\n"})
        server.stdout.close()
        server.send_signal(signal.SIGHUP)
    assert office.scores()["b"] == "13"
