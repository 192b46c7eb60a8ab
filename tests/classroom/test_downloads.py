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
            "team7_1003_500004_hw.zip", "studentd_1004_500005_2027_03_hw.py", "LATE_anon_x9Z_500006_hw.py",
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


@pytest.mark.parametrize(
    "names",
    [
        ["a_2027_03_hw.py", "b_2027_03_hw.py"],
        ["a_2027_11_hw.py", "b_2027_11_hw.py"],
        ["hw_3_7700_a.py", "hw_3_7701_b.py"],
        ["a.py", "b.py", "c_12_assignsubmission_file.py"],
    ],
)
def test_numbers_in_a_plain_folder_are_no_platforms_ids(download, names):
    source, files, _ = download(names)
    assert source == "folder" and set(files) == {(name.removesuffix(".py"),) for name in names}


def test_what_follows_canvass_ids_decides_nothing(download):
    _, files, submissions = download(["a_101_9001_7700123_hw.py", "b_102_9002_hw_LATE_3_5_final.py"])
    assert files == {("101",): ["7700123_hw.py"], ("102",): ["hw_LATE_3_5_final.py"]}
    assert not any(each.flagged_late for each in submissions.values())


def test_a_canvas_group_named_after_a_classmates_id_takes_nothing_from_them(download):
    _, files, submissions = download(["a_101_9001_hw.py", "x_101_102_9002_hw.py", "c_103_9003_hw.py"])
    assert files["101",] == ["hw.py"] and submissions["x_101",].doubts


def test_a_gradescope_submission_may_be_one_file(download):
    listing = b"7.ipynb:\n  :submitters:\n  - :sid: '11'\n  :original_filename: hw.ipynb\n"
    assert download({"7.ipynb": b"", "submission_metadata.yml": listing})[1] == {("11",): ["hw.ipynb"]}


def test_empty_and_dotted_folders_are_students_and_a_table_is_not(tmp_path):
    files = {"a/x.py": b"", "empty/": b"", ".b/x.py": b"", ".c.py": b"", "scores.csv": b"", ".git/HEAD": b""}
    with downloads.opened(write(tmp_path, {"a.zip": zipped(files)}) / "a.zip", set(), []) as download:
        assert {each.people[0].id for each in download.submissions} == {"a", "empty", ".b", ".c"}
        assert download.notes == ["Left out, as no student's work: scores.csv."]


def test_a_damaged_download_is_not_the_students_fault(tmp_path):
    whole = zipped({"a.py": bytes(range(256)), "b.py": b"pass"})
    path = write(tmp_path, {"a.zip": whole[:60] + b"damage" + whole[66:]}) / "a.zip"
    with downloads.opened(path, set(), []) as download, pytest.raises(Refusal, match="files of a .* Download it again"):
        download.gather(download.submissions[0])


@pytest.mark.parametrize(
    ("files", "name", "said"),
    [
        ({"dqn.py": ""}, ".", "one hand-in"),
        ({".DS_Store": ""}, ".", "no submissions"),
        ({"a.zip": "PK"}, "a.zip", "not a folder or a whole zip"),
        ({"submission_metadata.yml": "- ["}, ".", "cannot be read"),
        ({"cs_285_2027001_a.py": "", "cs_285_2027002_b.py": ""}, ".", "--source canvas or --source folder"),
        ({"hw_1_2027_11_a.py": "", "hw_2_2027_12_b.py": ""}, ".", "--source canvas or --source folder"),
        ({"a_11_91_hw.py": "", "b_12_92_hw.py": "", "11.py": ""}, ".", "two hand-ins with the id 11"),
    ],
)
def test_what_is_not_a_class_is_refused(tmp_path, files, name, said):
    with pytest.raises(Refusal, match=said):
        read(write(tmp_path, files) / name)
