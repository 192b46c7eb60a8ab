import csv
import io

import pytest

from grader.classroom.commands.export import export
from grader.classroom.identity import loosely
from grader.errors import Refusal
from support import grade
from synthetic import write

GRADES = """student,score,max_score,name,email,assignment,source
11,85,100,Student A,,deep-q,{0}
12,33.5,100,Student B,,deep-q,{0}
13,,100,Student C,,deep-q,{0}
14,100,100,Student D,,deep-q,{0}
99,10,100,Student Z,,deep-q,{0}
"""
CANVAS = [
    ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Quiz (7)", "Deep Q (8)", "Current Score"],
    ["", "", "", "", "", "", "Manual Posting", ""],
    ["    Points Possible", "", "", "", "", "5.00", "20.00", "(read only)"],
    ["Ñ, Student", "11", "0012", "a@example.edu", "1", "4.50", "", "90"],
    ['B "Bee"; Student', "12", "0011", "b@example.edu", "1", "", "3.00", ""],
    ["C, Student", "13", "0013", "c@example.edu", "1", "", "7.00", ""],
    ["D, Student", "14", "0014", "d@example.edu", "1", "", "EX", ""],
    ["=E, Student", "15", "0015", "e@example.edu", "1", "", "9.00", ""],
]
MOODLE = [
    ["ID", "Name", "E-Mail", "Status", "Bewertung", "Bestwertung", "Änderbar", "Zuletzt geändert", "Feedback"],
    ["Teilnehmer/in11", "Student A", "a@example.edu", "abgegeben", "", "10,00", "Ja", "-", "zwei\nZeilen"],
    ["Teilnehmer/in12", "Student B", "b@example.edu", "abgegeben", "", "10,00", "Ja", "-", ""],
    ["Teilnehmer/in13", "Student C", "c@example.edu", "abgegeben", "4,00", "10,00", "Ja", "-", ""],
]  # fmt: skip


def saved(rows, encoding="utf_8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode(encoding)


def with_cells(rows, column, cells):
    return [
        [cells.get(index, cell) if at == column else cell for at, cell in enumerate(row)]
        for index, row in enumerate(rows)
    ]


def upload(rows, column, cells):
    """What Canvas should be sent: the identity columns, and one assignment."""
    return [[*row[:5], row[column]] for row in with_cells(rows, column, cells)]


def fill(folder, book, grades, column=None, maximum=None, id_column=None):
    write(folder, {"grades.csv": grades, "book.csv": book})
    filled = export(folder, folder / "book.csv", folder / "new.csv", column, maximum, id_column)
    assert (folder / "book.csv").read_bytes() == book
    return (folder / "new.csv").read_bytes(), filled.lists


@pytest.mark.parametrize("encoding", ["utf_8", "utf_8_sig", "utf_16", "cp1252"])
@pytest.mark.parametrize(
    "dialect", [{}, {"delimiter": ";"}, {"delimiter": "\t"}, {"quoting": csv.QUOTE_ALL, "lineterminator": "\n"}]
)
def test_canvas_gets_only_this_assignment_however_it_was_saved(tmp_path, encoding, dialect):
    new, lists = fill(tmp_path, saved(CANVAS, encoding, **dialect), GRADES.format("canvas"))
    assert new == saved(upload(CANVAS, 6, {3: "17", 4: "6.7"}), encoding, **dialect)
    assert list(lists.values()) == [
        ["12 Student B: 3.00 -> 6.7"],
        ["13 Student C"],
        ["14 Student D"],
        ["99 Student Z"],
        ["=E, Student"],
    ]


@pytest.mark.parametrize(
    ("encoding", "name"), [("cp1251", "Студент"), ("shift_jis", "学生、表"), ("cp1250", "Šťastný")]
)
def test_any_code_page_comes_through_unchanged(tmp_path, encoding, name):
    book = with_cells(CANVAS, 0, {3: name})
    assert fill(tmp_path, saved(book, encoding), GRADES.format("canvas"))[0] == saved(
        upload(book, 6, {3: "17", 4: "6.7"}), encoding
    )


@pytest.mark.parametrize("delimiter", ",;")
def test_a_translated_moodle_worksheet_with_decimal_commas(tmp_path, delimiter):
    new, _ = fill(tmp_path, saved(MOODLE, "utf_8_sig", delimiter=delimiter), GRADES.format("moodle"))
    assert new == saved(with_cells(MOODLE, 4, {1: "8,5", 2: "3,35"}), "utf_8_sig", delimiter=delimiter)


def test_gradescopes_ids_are_never_taken_for_canvass_own(tmp_path):
    grades = GRADES.format("gradescope").replace("99,10,100,Student Z,", "x,10,100,Student Z,E@example.edu")
    assert fill(tmp_path, saved(CANVAS), grades)[0] == saved(upload(CANVAS, 6, {3: "6.7", 4: "17", 7: "2"}))


def test_a_column_and_a_maximum_can_be_named(tmp_path):
    book = [CANVAS[0], *CANVAS[3:]]
    new, _ = fill(tmp_path, saved(book), GRADES.format("canvas"), "quiz", 50)
    assert new == saved(upload(book, 5, {1: "42.5", 2: "16.75", 4: "50"}))


@pytest.mark.parametrize(
    ("book", "grades", "said"),
    [
        (
            saved(with_cells(CANVAS, 6, {0: "Homework (8)"})),
            GRADES.format("canvas"),
            r"--column.*Quiz \(7\); Homework \(8\)",
        ),
        (saved(with_cells(CANVAS, 6, {0: "Deep Q Quiz (8)"})), GRADES.format("canvas"), "--column"),
        (saved([row[:6] for row in with_cells(CANVAS, 5, {3: ""})]), GRADES.format("canvas"), "--column"),
        (saved(CANVAS), GRADES.format("folder"), "fit both 'ID' and 'SIS User ID'.*--id-column"),
        (saved(CANVAS).replace(b'"C, Student"', b'"C, Student'), GRADES.format("canvas"), "line 6: a quotation mark"),
        (saved(with_cells(MOODLE, 1, {1: "Another"})), GRADES.format("moodle"), "participant 11 is Another"),
        (saved([CANVAS[0], *CANVAS[3:]]), GRADES.format("canvas"), "--max"),
        (saved(CANVAS), GRADES.format("moodle"), "Moodle's ids"),
        (saved(CANVAS), "student,score,max_score,assignment\n7,1,1,deep-q", "Is it this class's"),
        (saved(CANVAS), GRADES.format("canvas").replace("85", "eighty"), "line 2"),
        (b"PK\3\4\0\0", GRADES.format("canvas"), "save it as CSV"),
        (b"a,b\n1,2\n", GRADES.format("canvas"), "layout of a Canvas gradebook"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, book, grades, said):
    with pytest.raises(Refusal, match=said):
        fill(tmp_path, book, grades)
    assert not (tmp_path / "new.csv").exists()


def test_a_grade_that_is_not_a_number_is_left(tmp_path):
    book = with_cells(CANVAS, 6, {0: "Homework 3: Deep-Q (8)", 3: "complete", 4: "N/A"})
    new, lists = fill(tmp_path, saved(book), GRADES.format("canvas"))
    assert new == saved(upload(book, 6, {}))
    assert lists["Has a grade that is not a number, so left as it was"] == [
        "11 Student A: complete",
        "12 Student B: N/A",
    ]


def test_ids_that_differ_in_zeros_stay_apart(tmp_path):
    book = with_cells(CANVAS, 2, {3: "7", 4: "007"})
    grades = "student,score,max_score,assignment,source\n007,50,100,deep-q,folder\n7,100,100,deep-q,folder"
    assert fill(tmp_path, saved(book), grades)[0] == saved(upload(book, 6, {3: "20", 4: "10"}))


def test_a_mistyped_student_id_takes_no_classmates_row(tmp_path):
    grades = "student,score,max_score,email,assignment,source\n0011,50,100,a@example.edu,deep-q,gradescope"
    assert fill(tmp_path, saved(CANVAS), grades)[0] == saved(upload(CANVAS, 6, {3: "10"}))


def test_a_table_that_is_older_than_its_overrides_is_refused(tmp_path):
    write(tmp_path, {"overrides.csv": "student,score,reason\n11,90,appeal"})
    with pytest.raises(Refusal, match="older than overrides.csv"):
        fill(tmp_path, saved(CANVAS), GRADES.format("canvas"))
    assert b",18\r\n" in fill(tmp_path, saved(CANVAS), GRADES.format("canvas").replace("85", "90"))[0]


def test_the_command_lists_the_unmatched_and_overwrites_nothing(tmp_path):
    write(tmp_path, {"grades.csv": GRADES.format("canvas"), "book.csv": saved(CANVAS)})
    shown = grade("export", ".", "book.csv", "--out", "new.csv", cwd=tmp_path).stdout
    assert (
        "Filled in 2 grades under 'Deep Q (8)', out of 20" in shown and "Student Z" in shown and "=E, Student" in shown
    )
    assert "already exists" in grade("export", ".", "book.csv", "--out", "book.csv", cwd=tmp_path, code=2).stderr


def test_a_worksheet_with_its_columns_moved(tmp_path):
    moved = [[row[at] for at in (5, 8, 4, 0, 1, 2)] for row in MOODLE]
    with pytest.raises(Refusal, match="--column"):
        fill(tmp_path, saved(moved), GRADES.format("moodle"))
    moved[0] = ["Maximum Grade", "Feedback comments", "Grade", "Identifier", "Full name", "Email address"]
    assert fill(tmp_path, saved(moved), GRADES.format("moodle"))[0] == saved(
        with_cells(moved, 2, {1: "8,5", 2: "3,35"})
    )


@pytest.mark.parametrize(
    "saved_as", ["01001", "1001.0", "1,001", "1\u00a0001", "1.001E+03", "\uff11\uff10\uff10\uff11", " '1001"]
)
def test_an_id_survives_a_spreadsheet_unless_it_lost_digits(saved_as):
    assert loosely(saved_as) == "1001"
    assert loosely("1.23457E+11") != "123457000000"
