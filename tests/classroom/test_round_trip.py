"""A class of 200, with groups, late work, extensions and hostile names, from each download to its uploads."""

import re

import pytest

import classes
from classes import LATE
from grader.classroom.tables import shown
from synthetic import zipped

SIZE = 200


def assert_each_reads_only_their_own(received, members):
    assert set(received) == {member.number for member in members}
    for member in members:
        text = received[member.number]
        assert f"tabular: {shown(member.score)} / 100" in text
        assert re.findall(r"reason-\d+-end", text) == ([member.reason] if member.bonus else [])
        assert (
            bool(re.search("xtension ran|due time of its own", text)) == bool(member.extended) or not member.days_late
        )


def assert_canvas_upload_is_right(office, members):
    office.grade("export graded book.csv --out upload.csv")
    rows = office.rows("upload.csv", "ID")
    assert list(rows[""]) == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Tabular (8)"]
    assert [rows[str(member.number)]["Tabular (8)"] for member in members] == [shown(each.score) for each in members]


def test_canvas(office):
    members = classes.make(SIZE)
    office.write(classes.from_canvas(members))
    office.batch()
    assert_canvas_upload_is_right(office, members)
    office.grade("feedback graded --out feedback.zip")
    received = classes.canvas_receives(office.path / "feedback.zip", members)
    alone = [team[0] for team in classes.teams(members) if len(team) == 1]
    assert_each_reads_only_their_own({member.number: received.pop(member.number) for member in alone}, alone)
    for member in [member for member in members if member not in alone]:
        assert f"tabular: {member.raw} / 100" in received[member.number]
        assert not re.search("reason-|extension|late", received[member.number])
    assert_each_reads_only_their_own({member.number: office.page(str(member.number)) for member in members}, members)


def test_a_canvas_group_that_nobody_listed_reads_no_override(office):
    raw = max(classes.WORK)
    work = classes.WORK[raw].encode()
    book = [["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Tabular (8)"]]
    book += [["    Points Possible", "", "", "", "", "100.00"]]
    book += [["One, Sample", 11, "", "", "A", ""], ["Two, Sample", 12, "", "", "A", ""]]
    office.write({"class": zipped({"onesample_11_8011_hw.py": work, "blueteam_12_8012_hw.py": work})})
    office.batch()
    office.write({"graded/overrides.csv": "student,score,reason\n11,99,was ill\n12,98,was away\n"})

    assert "Run `grade export` first" in office.grade("feedback graded --out early.zip")
    assert not re.search("was ill|was away", "".join(classes.unzipped(office.path / "early.zip").values()))

    office.write({"book.csv": classes.table(book)})
    office.grade("export graded book.csv --out upload.csv")
    assert "does not bear their name" in office.grade("feedback graded --out feedback.zip")
    pages = classes.unzipped(office.path / "feedback.zip")
    assert "was ill" in pages["onesample_11_8011_feedback.py"]
    assert f"tabular: {raw} / 100" in pages["blueteam_12_8012_feedback.py"]
    assert "was away" not in pages["blueteam_12_8012_feedback.py"]


@pytest.mark.parametrize(("in_groups", "is_flat"), [(True, False), (False, True)])
def test_moodle_with_the_worksheet_first_seen_at_export(office, in_groups, is_flat):
    members = classes.make(SIZE)
    office.write(
        classes.from_moodle(members, in_groups, is_flat) | {"graded/late.toml": LATE + "platform_deducts = false"}
    )
    office.batch()
    office.write({"graded/overrides.csv": classes.overrides(members, lambda member: member.email)})
    office.grade("export graded book.csv --out upload.csv")
    rows = office.rows("upload.csv", "Email address")
    assert [rows[member.email]["Grade"] for member in members] == [shown(member.score) for member in members]
    assert office.scores() == {str(member.number): shown(member.score) for member in members}

    if in_groups:
        assert "ends in .csv" in office.grade("feedback graded --out feedback.zip", code=2)
        office.grade("feedback graded --out feedback.csv")
        rows = office.rows("feedback.csv", "Email address")
        received = {member.number: rows[member.email]["Feedback comments"] for member in members}
        assert not any("<img" in text for text in received.values())
    else:
        office.grade("feedback graded --out feedback.zip")
        received = classes.moodle_receives(office.path / "feedback.zip")
    assert_each_reads_only_their_own(received, members)


def test_gradescope(office):
    members = classes.make(SIZE)
    office.write(classes.from_gradescope(members))
    for team in classes.teams(members):  # an extension for one is the whole group's, as in Gradescope's autograder
        longest = max(member.extended for member in team)
        for member in team:
            member.extended = longest
    office.batch()
    assert_canvas_upload_is_right(office, members)
    office.grade("feedback graded --out feedback.zip")
    pages = classes.unzipped(office.path / "feedback.zip")
    assert_each_reads_only_their_own({int(name[:-5]) - 1: text for name, text in pages.items()}, members)


@pytest.mark.parametrize(
    "own", [{"overrides.csv": "student,score,reason\n11,+5,neat"}, {"extensions.csv": "student,due\n11,2027-03-04"}]
)
def test_the_uploader_of_a_canvas_group_is_listed_if_their_page_leaves_something_out(office, own):
    office.write({"class/red_11_501_hw.py": classes.WORK[50], "graded/groups.csv": "student,same_as\n12,11"})
    office.write({"graded/late.toml": LATE})
    office.batch()
    assert "11 red" not in office.grade("feedback graded --out plain.zip")
    office.write({f"graded/{name}": text for name, text in own.items()})
    assert "so tell them of those (1):\n  11 red" in office.grade("feedback graded --out back.zip")
