import pytest

import classes
from classes import LATE, Member


def member(number, days_late, raw=50):
    return Member(number, f"Student {number}", number, raw, "hw.py", days_late, extended=0, bonus=0)


def assignment(office, name, files, options=""):
    office.write({path.replace("graded/", f"{name}/"): content for path, content in files.items()})
    office.write({f"{name}/late.toml": LATE + "platform_deducts = false"})
    office.grade(f"batch class --autograder autograder --out {name} {options}")


def columns(office, *names):
    return {student: [row[name] for name in names] for student, row in office.rows("term.csv").items()}


def test_slip_days_are_spent_in_order_and_reach_each_gradebook(office):
    assignment(office, "one", classes.from_canvas([member(11, 2), member(12, 0), member(13, 3, raw=0)]))
    assignment(office, "two", classes.from_canvas([member(11, 3), member(13, 1)]))
    office.grade("term one two --out term.csv")
    assert columns(office, "one", "two", "total")["11"] == ["40", "35", "75"]
    for _ in range(2):
        shown = office.grade("term one two --slip-days 3 --out term.csv")
        assert "12 student12: two" in shown
        assert columns(office, "one", "two", "total", "slip_days_left", "two days late", "two slip days") == {
            "11": ["50", "40", "90", "0", "3", "1"],
            "12": ["50", "", "50", "3", "", ""],
            "13": ["0", "50", "50", "2", "1", "1"],
        }
    office.grade("export two book.csv --out new.csv")
    assert office.rows("new.csv", "ID")["11"]["Tabular (8)"] == "40"
    assert "1 slip day went to it" in (office.path / "two/students/11/feedback.html").read_text()
    assert "one: 11 student11: 50 -> 40" in office.grade("term one two --slip-days 0 --out term.csv", code=2)
    assert office.rows("one/grades.csv")["11"]["score"] == "50"
    assert "one: 11 student11: 50 -> 40" in office.grade("term one two --slip-days 0 --out term.csv --apply")


def test_moodles_students_are_joined_by_email_since_their_numbers_change(office):
    first = classes.from_moodle([member(11, 0, raw=85), member(12, 0)], in_groups=False)
    assignment(office, "one", first, "--worksheet book.csv")
    swapped = first["book.csv"].replace("s11@", "?").replace("s12@", "s11@").replace("?", "s12@")
    assignment(office, "two", first | {"book.csv": swapped})
    assert "needs their emails" in office.grade("term one two --out term.csv", code=2)
    office.grade("export two book.csv --out new.csv")
    office.grade("term one two --out term.csv")
    assert columns(office, "one", "two") == {"s11@example.edu": ["85", "50"], "s12@example.edu": ["50", "85"]}


def test_two_platforms_are_joined_through_the_gradebook(office):
    members = [member(11, 0, raw=85), member(12, 1)]
    assignment(office, "one", classes.from_canvas(members))
    assignment(office, "two", classes.from_gradescope(members))
    assert "--roster" in office.grade("term one two --out term.csv", code=2)
    office.grade("term one two --roster book.csv --slip-days 1 --out term.csv")
    assert columns(office, "one", "two") == {"11": ["85", "85"], "12": ["50", "45"]}


@pytest.mark.parametrize(
    ("arguments", "said"), [("one one --out t.csv", "twice"), ("one --out book.csv", "overwritten")]
)
def test_what_would_be_wrong_or_lost_is_refused(office, arguments, said):
    assignment(office, "one", classes.from_canvas([member(11, 0)]))
    assert said in office.grade(f"term {arguments}", code=2)


def add_a_column(office):
    head, *rows = (office.path / "term.csv").read_text().splitlines()
    office.write({"term.csv": "\n".join([f"{head},tutor", *(f"{row},of {row.split(',')[1][-2:]}" for row in rows)])})


def tutors(office):
    return {row["name"][-2:]: (row["total"], row["tutor"]) for row in office.rows("term.csv").values()}


@pytest.mark.parametrize(("first", "second"), [("two", "three"), ("three", "two"), ("two", "one --roster book.csv")])
def test_a_persons_column_follows_each_student_to_another_kind_of_id(office, first, second):
    """Gradescope's id for 11 is 0012, which a spreadsheet would make Canvas's id for 12."""
    members = [member(11, 0, raw=85), member(12, 0)]
    assignment(office, "three", classes.from_moodle(members, in_groups=False), "--worksheet book.csv")
    assignment(office, "one", classes.from_canvas(members))
    assignment(office, "two", classes.from_gradescope(members))
    for folders in (first, "one two --roster book.csv"):
        (office.path / "term.csv").unlink(missing_ok=True)
        office.grade(f"term {folders} --out term.csv")
        add_a_column(office)
        office.grade(f"term {second} --out term.csv")
        assert tutors(office) == {"11": ("85", "of 11"), "12": ("50", "of 12")}


def test_a_persons_cells_wait_under_the_name_of_a_student_who_is_not_in_these_assignments(office):
    assignment(office, "one", classes.from_canvas([member(11, 0), member(12, 0)]))
    assignment(office, "two", classes.from_canvas([member(11, 0)]))
    office.grade("term one two --out term.csv")
    add_a_column(office)
    office.grade("term two --out term.csv")
    assert tutors(office) == {"11": ("50", "of 11"), "12": ("", "of 12")}
    office.grade("term one two --out term.csv")
    assert tutors(office) == {"11": ("100", "of 11"), "12": ("50", "of 12")}


def test_a_table_whose_students_cannot_be_found_again_is_left_as_it_is(office):
    assignment(office, "one", classes.from_canvas([member(11, 1)]))
    assignment(office, "two", classes.from_moodle([member(11, 1)], in_groups=False), "--worksheet book.csv")
    office.grade("term one --out term.csv")
    add_a_column(office)
    before = (office.path / "term.csv").read_bytes()
    assert "--roster" in office.grade("term two --slip-days 1 --out term.csv", code=2)
    assert (office.path / "term.csv").read_bytes() == before and not (office.path / "two/slip_days.csv").exists()
    office.write({"book.csv": classes.canvas_gradebook([member(11, 1)])})
    office.grade("term two --roster book.csv --out term.csv")
    assert tutors(office) == {"11": ("45", "of 11")}
