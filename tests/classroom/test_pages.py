"""What the pages say, and how they look in a real browser as wide as a phone."""

from classes import LATE, WORK
from grader.classroom.facts.history import StoredCode
from grader.classroom.views import excerpts
from grader.classroom.views.markup import for_a_phone
from grader.formats.result import Check, TaskResult
from synthetic import definition, notebook


def test_the_pages_on_a_phone(office, generated, page):
    cells = ["def helper():\n    return 1 / 0", definition("q_learning_update", "helper()")]
    office.write(
        {
            "class/studenta_LATE_11_501_hw.ipynb": notebook(*cells, definition("sarsa_update", "x = 1\nx.nothing")),
            f"class/{'long' * 20}_12_502_hw.py": WORK[25],
            "class/studentc_13_503_dqn.py": (generated("tabular") / "handout/sarsa.py").read_bytes(),
            "graded/late.toml": LATE,
            "graded/extensions.csv": "student,due,submitted\n11,2027-03-03 12:00,2027-03-04 10:00",
        }
    )
    office.batch("--rules-only")
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((office.path / "graded/index.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    needed = page.inner_text("#attention")
    assert "id 13" in needed and "untouched handout" in needed and "Next: Ask whether" in needed

    page.locator("#everyone").get_by_text("studenta").click()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert [line.split(maxsplit=2)[2] for line in page.locator(".failing").all_inner_texts()] == [
        "return 1 / 0",
        "x.nothing",
    ]
    text = page.inner_text("body")
    assert "Nothing that you handed in defines double_q_update" in text and "Only the rules were graded" in text
    assert "extension ran until 2027-03-03 12:00 UTC" in text and "counts as 1 day late" in text
    assert page.complaints == []


def test_the_steps_tell_only_what_happened(office):
    times = "".join(f"{student},,2027-03-03 10:00\n" for student in "abc")
    office.write({"class/a.py": WORK[85], "class/b.py": WORK[85], "class/c.py": WORK[0], "graded/late.toml": LATE})
    office.write({"graded/extensions.csv": f"student,due,submitted\n{times}"})
    office.write({"graded/overrides.csv": "student,score,reason\na,90,oral exam\nb,+40,bonus"})
    office.batch()
    staff = (office.path / "graded/index.html").read_text()
    assert "% is taken off" not in office.page("a") + office.page("c") and office.rows()["a"]["late_percent"] == "0"
    assert "cannot go above 100, so the instructor&#39;s +40 changes it by +32" in office.page("b")
    assert staff.count("20% is taken off") == 1 and "added 40" not in staff


def test_one_mistake_is_counted_across_tasks_and_namesakes_have_ids(office, page):
    idle = {11: "q_learning_update", 12: "sarsa_update"}
    office.write({f"class/sam_{n}_50{n}_hw.py": definition(task, "pass") for n, task in idle.items()})
    office.batch("--source canvas")
    page.goto((office.path / "graded/index.html").as_uri())
    assert page.locator("#mistakes td.number").all_inner_texts() == ["2"]
    assert page.locator("#mistakes a").all_inner_texts() == ["sam (11)", "sam (12)"]


def test_an_excerpt_is_the_whole_definition_and_says_what_it_leaves_out():
    def shown(body, failing=None):
        task = TaskResult(
            "f", "failed", 0, 1, file="a.py", line=1, checks=[Check("", "failed", file="a.py", line=failing)]
        )
        return [
            text.strip()
            for _, text in excerpts.of(task, [StoredCode("a.py", None, f"def f():\n{body}\nother = 1")]).lines
        ]

    strings = '    """The handout\'s.\n    """\n    text = """\nmine\n    """\n    bug = 1'
    assert shown(strings) == ["def f():", "(the docstring left out)", 'text = """', "mine", '"""', "bug = 1"]
    assert shown("    x = 1\n" * 80 + "    bug = 1")[-1] == "bug = 1"
    long = shown("    x = 1\n" * 500 + "    bug = 1", failing=502)
    assert (long[0], long[-1], len(long)) == ("(302 lines left out)", "bug = 1", 201)


def test_expected_and_yours_are_on_a_phones_screen(office, page):
    table = "row  rewards          terminated  next_states                 expected  yours\n"
    table += "0    0.123456789      no          [0.25, 0.5, 0.75, 1, 1.25]  1.5       -2     <\n(1 of 30 rows)"

    def explain(result):
        result.tasks[1].checks = [Check("It uses `gamma`.", "failed", hint="Is `<b>` there?", message=table)]

    office.on_result = explain
    office.write({"class/a.py": WORK[25]})
    office.batch()
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((office.path / "graded/students/a/feedback.html").as_uri())
    assert "expected: 1.5\n  yours: -2 <\n(1 of 30 rows)" in page.inner_text("pre") and "`" not in page.inner_text(
        "body"
    )
    assert page.evaluate("[...document.querySelectorAll('pre, pre *')].every(e => e.scrollWidth <= e.clientWidth)")
    assert page.inner_text(".hint code") == "<b>"
    pair = "".join(
        f"  {name:8}  [[7, 2], [-1, -3.5]]   (a NumPy array of shape [2, 2])\n" for name in ("expected", "yours")
    )
    assert for_a_phone(pair) is None
