import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.classroom import downloads
from grader.classroom.identity import Person, Roster, as_id, folder_of
from grader.formats.archives import zipped

_PIECES = [
    "_",
    "_",
    "11",
    "12",
    "501",
    "0",
    "LATE",
    "a",
    "anon_aaaaa",
    "Student A",
    "_assignsubmission_file",
    "-1",
    ".",
]
_PIECES += [".py", ".csv", "text.html", "dqn.py", "submission_metadata.yml", "submission_11", "a_11_501_", " ", "\n"]
FILE_NAMES = st.lists(st.sampled_from(_PIECES), min_size=1, max_size=8).map("".join)
PATHS = st.lists(FILE_NAMES | st.just(".."), min_size=1, max_size=3).map("/".join)
LISTING = "".join(f"submission_{n}:\n  :submitters:\n  - :sid: {n}\n" for n in (11, 12, 13))
# What the platform puts in front of the files of three students, and whether the third may choose folders too.
PLATFORMS = {
    "canvas": (["a_11_501_", "b_LATE_12_502_", "c_13_503_"], FILE_NAMES),
    "anonymous canvas": (["anon_aaaaa_501_", "LATE_anon_bbbbb_502_", "anon_ccccc_503_"], FILE_NAMES),
    "flat moodle": ([f"Student {n}_assignsubmission_file_" for n in ("A_11", "B_12", "C_13")], FILE_NAMES),
    "moodle": ([f"Student {n}_assignsubmission_file/" for n in ("A_11", "B_12", "C_13")], PATHS),
    "gradescope": (["submission_11/", "submission_12/", "submission_13/"], PATHS),
    "folder": (["a/", "b/", "c/"], PATHS),
}


@pytest.mark.parametrize("platform", PLATFORMS)
@given(data=st.data())
def test_no_name_that_a_student_chooses_changes_anyone_elses_row(tmp_path_factory, platform, data):
    (first, second, third), names = PLATFORMS[platform]
    path = tmp_path_factory.getbasetemp() / "chosen.zip"

    def rows(chosen):
        files = {f"{first}hw.py": b"a", f"{second}hw.py": b"b"} | {third + name: b"c" for name in chosen}
        path.write_bytes(
            zipped(files | ({"submission_metadata.yml": LISTING.encode()} if platform == "gradescope" else {}))
        )
        with downloads.opened(path, {"dqn.py"}, []) as download:
            found = {each.people[0]: each for each in download.submissions}
            own = [(person, each.flagged_late, each.doubts) for person, each in found.items()]
            return (
                download.source,
                sorted(own, key=str),
                [download.gather(found[p]) for p in sorted(found, key=str)[:2]],
            )

    assert rows(data.draw(st.lists(names, min_size=1, max_size=5))) == rows(["hw.py"])


@given(st.text(min_size=1).map(as_id))
def test_no_id_can_be_chosen_to_share_a_folder(student):
    rivals = {student.upper(), student.lower(), f"0{student}", f"{student}.", folder_of(student)} - {student}
    assert folder_of(student).casefold() not in {folder_of(rival).casefold() for rival in rivals}
    assert "/" not in folder_of(student) and folder_of(student) not in ("", ".", "..")


def test_an_exact_id_wins_and_a_loose_one_must_be_unique():
    people = [Person("7"), Person("007"), Person("ann"), Person("Ann"), Person("0012", "Student B", "B@example.edu")]
    roster = Roster(people)
    assert [roster.find(person.id) for person in people] == [[person] for person in people]
    assert roster.find("12") == roster.find("b@example.edu") == [people[4]]
    assert [roster.admit(typed).id for typed in ("1\u00a0002", "'0099")] == ["1002", "0099"]
    for typed, said in [("07", "more than one"), ("ANN", "more than one"), ("B, Student", "is a name.*0012")]:
        with pytest.raises(ValueError, match=said):
            roster.find(typed)
