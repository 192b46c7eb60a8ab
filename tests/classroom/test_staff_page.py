"""Settling what needs a person in `grade mark`, in a real browser."""

from pathlib import Path

import pytest

from classes import LATE, WORK
from grader.classroom.marking.server import serving

OVERRIDES = "Student;Tutor;Score;Reason\r\n# ours\r\n13;Zoë;1,5;as agreed\r\n"


@pytest.fixture
def staff(office, page):
    """The class's page of an assignment without written questions."""
    office.write({"class/a_LATE_11_501_hw.py": WORK[50], "class/b_12_502_hw.pdf": "%PDF", "class/c_13_503_hw.py": ""})
    office.write({"graded/late.toml": LATE, "graded/overrides.csv": OVERRIDES.encode("cp1252")})
    office.batch()
    page.context.set_offline(False)
    with serving(Path("graded").resolve(), "one", 0, print) as address:
        page.goto(address)
        yield page


def open_student(page, name):
    page.locator("#everyone").get_by_role("link", name=name, exact=True).click()


def needs_a_person(page):
    page.get_by_role("link", name="The class").click()
    return page.locator("#attention td:first-child a").all_inner_texts()


def save(page, what, **fields):
    for name, value in fields.items():
        page.fill(f"[name={name}]", value)
    page.get_by_role("button", name=f"Save the {what}").click()


def test_an_override_an_extension_and_a_look_each_settle_a_concern(office, staff):
    open_student(staff, "b")
    save(staff, "override", points="700", override_reason="=sent <b>by mail</b>")
    assert "from 0 to 100" in staff.inner_text("#error") and staff.input_value("[name=override_reason]")
    staff.select_option("[name=kind]", "adjust")
    save(staff, "override", points="70")
    assert "added 70: =sent <b>by mail</b>" in staff.inner_text("#steps") and needs_a_person(staff) == ["a"]
    assert Path("graded/overrides.csv").read_text("utf_8_sig").splitlines() == [
        "Student;Tutor;Score;Reason;adjust",
        "# ours",
        "13;Zoë;1,5;as agreed",
        "12;;;'=sent <b>by mail</b>;70",
    ]

    open_student(staff, "a")
    assert "def q_learning_update" in staff.inner_text(".source")
    staff.get_by_role("button", name="Mark as seen").click()
    assert needs_a_person(staff) == []
    open_student(staff, "a")
    staff.get_by_role("button", name="List it again").click()
    save(staff, "extension", due="2027-03-03", submitted="2027-03-04 10:00", extension_reason="Ill")
    assert "45 / 100" in staff.inner_text("h1") and needs_a_person(staff) == []
    open_student(staff, "c")
    staff.get_by_role("button", name="Remove it").click()
    assert "Needs a person (1):\n  13 c" in office.batch()
    assert office.scores() == {"11": "45", "12": "70", "13": "0"}


def test_no_time_is_taken_for_utc_while_the_course_has_no_clock(office, staff):
    office.write({"graded/late.toml": ""})
    open_student(staff, "a")
    save(staff, "extension", submitted="2027-03-02 02:00")
    assert "no time zone" in staff.inner_text("#error") and "02:00" not in Path("graded/extensions.csv").read_text()
    save(staff, "extension", submitted="2027-03-02 02:00 -05:00")
    assert staff.input_value("[name=submitted]") == "2027-03-02 02:00:00-05:00"


def test_a_page_that_is_out_of_date_changes_nothing_and_a_lower_result_can_be_accepted(office, staff):
    open_student(staff, "a")
    office.correct()
    office.on_result = lambda result: setattr(result, "score", result.score // 2)
    office.batch()
    save(staff, "override", points="+5", override_reason="Neat")
    assert "changed while the page was open" in staff.inner_text("#error") and "50 / 100" in staff.inner_text("h1")
    assert Path("graded/overrides.csv").read_bytes() == OVERRIDES.encode("cp1252")
    staff.get_by_role("button", name="Accept the lower result of 25").click()
    assert "25 / 100" in staff.inner_text("h1")


def test_a_time_outlasts_its_extension_and_a_slip_is_not_saved(office, staff):
    open_student(staff, "a")
    save(staff, "extension", due="2027-03-03", submitted="2027-03-04 10:00", extension_reason="Ill")
    save(staff, "extension", due="2026-03-03")
    assert "before the usual due time" in staff.inner_text("#error") and "45 / 100" in staff.inner_text("h1")
    staff.get_by_role("button", name="Remove the extension").click()
    assert "35 / 100" in staff.inner_text("h1") and staff.input_value("[name=submitted]") == "2027-03-04 10:00:00"
    for points in ("-5", "+5"):
        save(staff, "override", points=points, override_reason="Copied")
        assert "has no sign" in staff.inner_text("#error") and "35 / 100" in staff.inner_text("h1")

    office.correct()
    office.on_result = lambda result: setattr(result, "score", result.score // 5)
    office.batch()
    needs_a_person(staff)
    open_student(staff, "a")
    staff.get_by_role("button", name="Accept the lower result of 7 / 100, in place of 35").click()
    assert "7 / 100" in staff.inner_text("h1")
    staff.get_by_role("button", name="Remove the time").click()
    assert "10 / 100" in staff.inner_text("h1")


def test_the_time_of_an_earlier_hand_in_counts_for_a_new_one_only_if_it_is_given_again(office, staff):
    open_student(staff, "a")
    save(staff, "extension", submitted="2027-03-04 10:00")
    office.write({"class/a_LATE_11_509_hw.py": WORK[85]})
    office.batch()
    staff.reload()
    assert staff.input_value("[name=submitted]") == "" and "another hand-in" in staff.inner_text("#concerns")
    save(staff, "extension", due="2027-03-02", extension_reason="Ill")
    assert "85 / 100" in staff.inner_text("h1") and "another hand-in" in staff.inner_text("#concerns")
    save(staff, "extension", submitted="2027-03-04 10:00")
    assert "68 / 100" in staff.inner_text("h1") and "another hand-in" not in staff.inner_text("#concerns")
