import io
import os
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.formats.archives import zipped
from grader.handin import files
from grader.handin.files import gather
from synthetic import definition, write

RIGHT = definition("q_learning_update")


def test_an_archive_writes_nothing_and_follows_no_link(judge, tmp_path):
    (tmp_path / "secret.py").write_text(RIGHT)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(f"../../../../../../..{tmp_path}/escaped", "x")
        archive.writestr(f"{tmp_path}/absolute", "x")
        link = zipfile.ZipInfo("link.py")
        link.external_attr = 0o120777 << 16
        archive.writestr(link, str(tmp_path / "secret.py"))
    result = judge(tmp_path / "a.zip")
    assert result.score == 0 and "link.py is a link" in result.problems[0]
    assert sorted(os.listdir(tmp_path)) == ["a.zip", "secret.py"]


def test_links_and_pipes_in_a_folder_are_not_read(judge, tmp_path):
    write(tmp_path / "private", {"solution.py": RIGHT})
    (tmp_path / "work").mkdir()
    (tmp_path / "work/a.py").symlink_to(tmp_path / "private/solution.py")
    (tmp_path / "work/folder").symlink_to(tmp_path / "private")
    os.mkfifo(tmp_path / "work/b.py")
    result = judge(tmp_path / "work")
    assert (result.score, len(result.problems)) == (0, 3)


def nested(depth):
    return zipped({"a.zip": nested(depth - 1)}) if depth else zipped({"a.py": b""})


def bomb(*sizes):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for index, size in enumerate(sizes):
            archive.writestr(f"{index}.ipynb", bytes(size * 2**20))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: nested(3), "nested more than 3"),
        (lambda: bomb(101), "over 100 MB"),
        (lambda: bomb(70, 70, 70), "more than 200 MB"),
        (lambda: zipped({f"{n}.py": b"" for n in range(files.MAX_FILES + 1)}), "more than 2,000 files"),
    ],
)
def test_past_a_limit_comes_a_refusal(tmp_path, make, said):
    gathered = gather(write(tmp_path, {"a.zip": make()}))
    assert not gathered.uploads and said in gathered.problems[0]


@pytest.mark.parametrize(
    "junk",
    ["(" * 5000, "x = " + "1 + " * 20_000 + "1", "@a\n" * 20_000, "x = [\n" * 5000, "%m\n" * 5000, "x = " + "9" * 9000],
    ids=range(6),
)
def test_pathological_source_costs_only_itself(judge, junk):
    assert judge({"a.py": f"{RIGHT}\n{junk}\n"}).score == 25


def test_too_much_code_is_refused(judge):
    assert "over 1 MB of code" in judge({"a.py": RIGHT + "#" * 2**20}).problems[0]


PIECES = [
    "def q_learning_update(q):", "class q_learning_update:", "q_learning_update = ", "\n", "\n    ", "\n\t",
    "return ", "x", "x = ", "import ", "from ", "a.b", " as ", "*", ".", "(", ")", '"""', "'", "\\", "%time ", "!",
    "@", "if x:", "else:", "try:", "except:", "for x in x:", "lambda: ", "global x", "yield", "await ", "\0", "\f",
    "\udc80", "#", "x += 1", "; ",
]  # fmt: skip


@given(st.lists(st.sampled_from(PIECES), max_size=25))
def test_any_text_is_read_without_a_fault(judge, pieces):
    result = judge({"a.py": "".join(pieces).encode(errors="surrogatepass")})
    assert result.score == 0 and (result.problems or result.tasks[0].file)
