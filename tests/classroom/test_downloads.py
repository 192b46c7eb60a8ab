import pytest

from grader.classroom import downloads
from grader.errors import Refusal
from grader.formats.archives import under, zipped
from synthetic import write

GRADESCOPE = b"""---
submission_1:
  :submitters:
  - :name: Student One
    :sid: '0012'
    :email: one@example.edu
  - :name: Student Two
    :sid:
    :email: two@example.edu
  :created_at: 2027-02-27 06:58:05.746365000 Z
  :results: !ruby/hash:ActiveSupport::HashWithIndifferentAccess {}
submission_2:
  :submitters:
  - :name: Student Two
    :email: two@example.edu
  :created_at: 2027-02-28 01:00:00.000000000 -08:00
submission_3:
  :submitters:
  - :name: Student Three
    :sid: 3
"""


def read(path):
    with downloads.opened(path, {"dqn.py"}, []) as download:
        found = {
            tuple(person.id for person in each.people): (sorted(entry.path for entry in each.entries()), each)
            for each in download.submissions
        }
    return (
        download.source,
        {ids: files for ids, (files, _) in found.items()},
        {ids: each for ids, (_, each) in found.items()},
    )


@pytest.fixture(params=["zip", "zip of a folder", "folder"])
def download(request, tmp_path):
    def make(files):
        files = dict.fromkeys(files, b"") if isinstance(files, list) else files
        if request.param == "folder":
            return read(write(tmp_path, files))
        files = under("export", files) if request.param == "zip of a folder" else files
        return read(write(tmp_path, {"a.zip": zipped(files | {"__MACOSX/._x": b""})}) / "a.zip")

    return make


def test_canvas(download):
    source, files, submissions = download(
        [
            "studenta_1001_500001_dqn-1.py", "studenta_1001_500002_my_sarsa.py",
            "müller_b2_LATE_1002_500003_1_2_hw.ipynb",
            "team_7_1003_500004_hw.zip", "studentd_1004_500005_2027_03_hw.py", "LATE_anon_x9Z_500006_hw.py",
            "studente_1005_text.html", "studentf_1006_500007_hw.py", "studentf_1006_500009_hw-1.py", "stray.py",
        ]
    )  # fmt: skip
    assert source == "canvas"
    assert files == {
        ("1001",): ["dqn-1.py", "my_sarsa.py"], ("1002",): ["1_2_hw.ipynb"], ("1003",): ["hw.zip"],
        ("1004",): ["2027_03_hw.py"], ("anon_x9Z",): ["hw.py"], ("1005",): ["text.html"],
        ("1006",): ["500007/hw.py", "hw-1.py"], ("stray",): ["stray.py"],
    }  # fmt: skip
    assert {ids for ids, each in submissions.items() if each.flagged_late} == {("1002",), ("anon_x9Z",)}
    assert {ids for ids, each in submissions.items() if each.doubts} == {("stray",)}
    assert submissions["1002",].people[0].name == "müller_b2" and not submissions["1002",].submitted


def test_moodle(download):
    source, files, submissions = download(
        [
            "Student Ñ_11_assignsubmission_file_/a.py", "Student Ñ_11_assignsubmission_onlinetext_/onlinetext.html",
            "Group 1-Student_B_12_assignsubmission_file/sub/b.py", "Student C_13_assignsubmission_file_my_c.py",
        ]
    )  # fmt: skip
    assert (source, files) == (
        "moodle",
        {("11",): ["a.py", "onlinetext.html"], ("12",): ["sub/b.py"], ("13",): ["my_c.py"]},
    )
    assert submissions["11",].people[0].name == "Student Ñ"


def test_gradescope(download):
    folders = dict.fromkeys(["submission_1/a.py", "submission_2/b.py", "submission_9/c.py"], b"")
    source, files, submissions = download(folders | {"submission_metadata.yml": GRADESCOPE})
    assert source == "gradescope"
    assert files == {("0012",): ["a.py"], ("two@example.edu",): ["b.py"], ("3",): [], ("submission_9",): ["c.py"]}
    assert submissions["0012",].submitted.isoformat() == "2027-02-27T06:58:05.746365+00:00"
    assert submissions["two@example.edu",].submitted.isoformat() == "2027-02-28T01:00:00-08:00"
    assert submissions["3",].doubts and submissions["submission_9",].doubts


def test_a_plain_folder(download):
    source, files, _ = download(["a/x.py", "b.zip", "c.d.ipynb", "e_2027_03_hw.py", "e.py", "e/y.py", ".DS_Store"])
    assert source == "folder"
    assert files == {
        ("a",): ["x.py"], ("b",): ["b.zip"], ("c.d",): ["c.d.ipynb"], ("e",): ["e.py", "y.py"],
        ("e_2027_03_hw",): ["e_2027_03_hw.py"],
    }  # fmt: skip


def test_dates_in_names_are_not_canvas_ids(download):
    assert download(["a_2027_03_hw.py", "b_2027_03_hw.py"])[0] == "folder"


@pytest.mark.parametrize(
    ("files", "name", "said"),
    [
        ({"dqn.py": ""}, ".", "one hand-in"),
        ({".DS_Store": ""}, ".", "no submissions"),
        ({"a.zip": "PK"}, "a.zip", "not a folder or a whole zip"),
        ({"submission_metadata.yml": "- ["}, ".", "cannot be read"),
    ],
)
def test_what_is_not_a_class_is_refused(tmp_path, files, name, said):
    with pytest.raises(Refusal, match=said):
        read(write(tmp_path, files) / name)
