"""The pages, in a real browser as wide as a phone."""

from classes import LATE, WORK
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
