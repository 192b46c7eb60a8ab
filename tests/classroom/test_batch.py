import contextlib
import csv
import shutil
import socket
import subprocess
import sys

import msgspec
import psutil
import pytest

from grader.formats import bundle as bundles
from grader.formats.archives import zipped
from support import GRADE, TABULAR, are_gone, grade, read_json, wait_for
from synthetic import definition, make_class, write

RIGHT = "\n".join(map(definition, TABULAR))
WRONG = definition("q_learning_update", "print('<script>alert(1)</script>')")


@pytest.fixture
def place(generated, tmp_path):
    bundle = bundles.read(generated("tabular") / "autograder/bundle.json")
    bundle.seconds = 2
    return write(tmp_path, {"autograder/bundle.json": msgspec.json.encode(bundle)})


def command(place, source="class", out="out"):
    return ["batch", place / source, "--autograder", place / "autograder", "--out", place / out, "--rules-only"]


def rows(place, out="out"):
    with open(place / out / "grades.csv", encoding="utf_8_sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def scores(place, out="out"):
    return {student: row["score"] for student, row in rows(place, out).items()}


def results(place):
    return list((place / "out").glob("students/*/result.json"))


def test_every_score_of_a_synthetic_class_is_right(generated, tmp_path):
    students = make_class(tmp_path / "class", "deep-q", 25)
    shutil.copytree(generated("deep-q") / "autograder", tmp_path / "autograder")
    grade(*command(tmp_path))
    assert scores(tmp_path) == {name: str(student.score) for name, student in students.items()}
    assert len(set(scores(tmp_path).values())) > 6


def test_no_submission_harms_another_and_everyone_appears(place):
    spy = f"raise ValueError(open('{place}/class/right.py').read())"
    bodies = {
        "hangs": "while True: pass",
        "crashes": "import ctypes; ctypes.string_at(0)",
        "eats": "x = bytes(2**33)",
        "spy": spy,
    }
    write(place / "class", {f"{name}.py": definition("sarsa_update", body) for name, body in bodies.items()})
    write(place / "class", {"right.py": RIGHT, "report.pdf": "%PDF", "Right.py": WRONG, "=cmd.py": RIGHT})
    (place / "class/empty").mkdir()
    grade(*command(place))
    found = rows(place)
    assert scores(place) == dict.fromkeys([*bodies, "report", "empty", "Right"], "0") | {"right": "85", "'=cmd": "85"}
    assert "PDF" in found["report"]["note"] and "empty" in found["empty"]["note"] and "time" in found["hangs"]["note"]
    assert "PermissionError" in (place / "out/students/spy/feedback.html").read_text()


@pytest.mark.slow
def test_a_killed_batch_resumes_and_a_rerun_grades_only_what_changed(place):
    students = make_class(place / "class", "tabular", 26)
    with psutil.Popen([*GRADE, *command(place)], stderr=subprocess.DEVNULL) as running:
        wait_for(lambda: len(results(place)) >= 5)
        others = running.children(recursive=True)
        running.kill()
    wait_for(lambda: are_gone(others), 20)
    finished = {path: path.stat().st_mtime_ns for path in (place / "out").glob("history/*/[!.]*.json")}
    assert f"{26 - len(finished)} hand-ins were graded" in grade(*command(place)).stdout
    assert finished == {path: path.stat().st_mtime_ns for path in finished} and len(finished) < 26
    assert scores(place) == {name: str(student.score) for name, student in students.items()}

    write(place / "class", {"s0024.ipynb": RIGHT})
    shown = grade(*command(place)).stdout
    assert " 1 hand-in was graded" in shown and "Scores that moved (1):\n  s0024: 0 -> 85" in shown
    bundle = bundles.read(place / "autograder/bundle.json")
    bundle.rules[0].points += 1
    write(place, {"autograder/bundle.json": msgspec.json.encode(bundle)})
    shown = grade(*command(place)).stdout
    assert "26 hand-ins were graded" in shown and "s0024: 85 -> 86" in shown


def test_late_rules_extensions_and_overrides_survive_regrading(place):
    times = {1: "01 23:10", 2: "01 23:20", 3: "04 10:00", 4: "04 10:00", 5: "04 10:00"}
    metadata = "".join(
        f"submission_{n}:\n  :submitters:\n  - :sid: '00{n}'\n  :created_at: 2027-03-{time}:00.000000000 Z\n"
        for n, time in times.items()
    )
    write(place / "class", {f"submission_{n}/a.py": RIGHT for n in times} | {"submission_metadata.yml": metadata})
    late = 'due = 2027-03-02T00:00:00\ntime_zone = "Europe/Berlin"\n'
    late += "grace_minutes = 15\npercent_per_day = 10\nmax_percent = 25"
    policy = {
        "late.toml": late,
        "extensions.csv": "student;due\r\n4;04.03.2027\r\nnobody;2027-03-04\r\n",
        "overrides.csv": 'student,score,reason\n005,"77,5",=oral exam\n9,50,on paper\n',
    }
    write(place / "out", policy)
    for _ in range(2):
        assert "'nobody' is not in the download" in grade(*command(place)).stdout
        assert scores(place) == {"001": "85", "002": "76.5", "003": "63.75", "004": "85", "005": "77.5", "9": "50"}
        write(place / "class", {f"submission_{n}/a.py": f"{RIGHT}# again" for n in times})
    assert [rows(place)["005"][key] for key in ("raw_score", "override")] == ["85", "'=oral exam"]
    assert all((place / "out" / name).read_bytes() == text.encode() for name, text in policy.items())


def test_canvas_has_no_times_so_none_is_guessed(place):
    files = {"a_LATE_11_101_hw.py": RIGHT, "team_12_102_hw.py": WRONG, "team_12_103_hw-1.py": RIGHT}
    write(place, {"a.zip": zipped({name: text.encode() for name, text in files.items()})})
    write(
        place / "out",
        {"late.toml": "due = 2027-03-01T00:00:00Z\npercent_per_day = 10", "groups.csv": "student,same_as\n13,12"},
    )
    assert "no trustworthy time" in grade(*command(place, "a.zip")).stdout
    assert scores(place) == {"11": "85", "12": "85", "13": "85"} and "marks it late" in rows(place)["11"]["note"]
    write(place / "out", {"extensions.csv": "student,due,submitted\n11,,2027-03-01 10:00 UTC+2"})
    assert "11 a: 85 -> 76.5" in grade(*command(place, "a.zip")).stdout


def test_the_pages_work_offline_and_show_text_as_text(place, page):
    evil = "<img src=x onerror=alert(1)>"
    write(place / "class", {"a.py": WRONG, f"{evil}.py": WRONG, "c.py": RIGHT, "d.pdf": "%PDF"})
    grade(*command(place)[:-1])
    page.goto((place / "out/index.html").as_uri())
    assert "is a PDF" in page.inner_text("#attention") and "25%" in page.inner_text("#tasks")
    assert page.is_visible("svg #reward_q_learning-line-0") and page.locator("#scores .bar").count() == 10
    mistakes = page.locator("#mistakes")
    assert "no_effect" in mistakes.inner_text() and mistakes.locator("a").all_inner_texts() == [evil, "a"]
    mistakes.get_by_text(evil).click()
    assert "What you should update does not change" in page.inner_text("body")
    assert "<script>alert(1)</script>" in page.inner_text("pre")
    assert page.complaints == []


@pytest.mark.slow
def test_dask_gives_the_same_confined_grades_when_a_worker_is_killed(place):
    make_class(place / "class", "tabular", 80)
    write(place / "class", {"spy.py": definition("sarsa_update", f"open('{place}/autograder/bundle.json')")})
    grade(*command(place, out="local"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with contextlib.ExitStack() as stack:

        def start(*arguments):
            process = stack.enter_context(psutil.Popen(arguments, cwd=place, stderr=subprocess.DEVNULL))
            stack.callback(lambda: process.poll() is None and process.kill())
            return process

        start(*dask, "scheduler", "--port", port, *quiet)
        workers = [start(*dask, "worker", address, "--nthreads", "1", "--no-nanny", *quiet) for _ in range(2)]
        batch = start(*GRADE, *command(place), "--scheduler", address)
        wait_for(lambda: len(results(place)) >= 5 and all(worker.children() for worker in workers))
        workers[0].kill()
        assert len(results(place)) < 81
        assert batch.wait() == 0
    assert rows(place) == rows(place, "local")
    spy = read_json(place / "out/students/spy/result.json")
    assert "seccomp" in spy["isolation"] and "PermissionError" in str(spy["tasks"])
