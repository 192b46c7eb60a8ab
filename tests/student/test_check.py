import json
import os
import subprocess
import zipfile

import pytest

from support import GRADE, grade, run
from synthetic import answer, definition, notebook, write

WRONG = answer("q_learning_update", "print('[bold]q[state]\\x1b[2J\\n::error::x ##[error]')")


def test_exit_codes_and_the_next_step(handout, tmp_path):
    folder = handout("tabular", "q_learning_update")
    shown = grade("check", cwd=folder, code=1).stdout
    assert "30/100 on the public checks" in shown and "Hidden checks remain" in shown and "for 85 points" in shown
    assert "Next: write sarsa_update in sarsa.py:" in shown
    assert "Training q_learning" in grade("check", folder, "--task", "reward_q_learning").stderr
    assert "Did you mean sarsa_update" in grade("check", folder, "--task", "sarsa-update", code=2).stderr
    assert "not a handout" in grade("check", tmp_path, code=2).stderr
    grade("check", folder, "--rules-only", "--min-score", "25")
    grade("check", folder, "--rules-only", "--min-score", "26", code=1)
    (folder / "grading/bundle.json").write_text("{")
    assert "bundle.json is damaged" in grade("check", folder, code=2).stderr


def test_json_is_the_result_record_alone(handout):
    folder = write(handout("tabular", "sarsa_update"), {"q_learning.py": WRONG})
    result = json.loads(grade("check", folder, "--json", "--rules-only", code=1).stdout)
    assert (result["format"], result["assignment"], result["score"], result["max_score"]) == (1, "tabular", 25, 100)
    assert [(task["status"], task["mistake"]) for task in result["tasks"]] == [
        ("failed", "no_effect"), ("passed", None), ("not_started", None), *[("skipped", None)] * 3,
    ]  # fmt: skip


def test_a_students_text_stays_text_in_the_terminal(handout):
    shown = grade("check", write(handout("tabular"), {"q_learning.py": WRONG}), code=1).stdout
    assert "[bold]q[state]" in shown and "\x1b" not in shown and "::error" not in shown and "##[" not in shown


def test_plain_pytest_runs_the_same_checks(handout):
    folder = write(handout("tabular", "sarsa_update"), {"q_learning.py": WRONG})
    shown = run(GRADE[0], "-m", "pytest", "-q", cwd=folder, code=1).stdout
    assert "What you should update does not change" in shown and "4 failed, 2 passed" in shown


def test_the_debugger_stops_in_the_students_function(handout):
    folder = handout("tabular", "all")
    shown = grade(
        "check", folder, "--task", "sarsa_update", "--debug", "2", input="p transition.terminated\nc\n"
    ).stdout
    assert "sarsa_update()" in shown and "(Pdb) True" in shown


def test_files_named_like_libraries_do_not_reach_the_workers(handout):
    folder = write(handout("tabular", "all"), {"msgspec.py": "1 / 0", "random.py": "1 / 0", "conftest.py": "1 / 0"})
    run(GRADE[0], "-I", *GRADE[1:], "check", "--rules-only", cwd=folder)


def test_spawned_workers_need_nothing_from_posix(handout, tmp_path):
    hobble = (
        "import os, signal, sys\ndel os.fork, os.setsid, os.killpg, signal.SIGALRM\nsys.modules['pyseccomp'] = None"
    )
    site = write(tmp_path / "site", {"sitecustomize.py": hobble})
    folder = write(
        handout("tabular", "sarsa_update"), {"q_learning.py": answer("q_learning_update", "import os; os._exit(0)")}
    )
    result = json.loads(grade("check", folder, "--json", env={"PYTHONPATH": str(site)}, code=1).stdout)
    assert result["score"] == 30 and "ended the program" in result["tasks"][0]["checks"][0]["message"]


def test_tabular_never_imports_torch(handout, tmp_path):
    site = {"PYTHONPATH": str(write(tmp_path / "site", {"torch.py": "raise SystemExit('torch was imported')"}))}
    grade("generate", "tabular", "--out", tmp_path / "again", env=site)
    grade("check", handout("tabular", "all"), env=site)


def test_watch_rechecks_on_every_save(handout):
    folder = handout("tabular")
    with subprocess.Popen([*GRADE, "check", "--watch"], cwd=folder, stdout=subprocess.PIPE, text=True) as watcher:
        steps = (line.strip() for line in watcher.stdout if line.startswith("Next:"))
        try:
            assert next(steps).startswith("Next: write q_learning_update in q_learning.py:")
            write(folder, {"q_learning.py": WRONG})
            assert next(steps).startswith("Next: mend q_learning_update")
            write(folder, {"tabular.ipynb": notebook(definition("q_learning_update")), "q_learning.py": ""})
            assert any(step.startswith("Next: write sarsa_update") for step in steps)
        finally:
            watcher.send_signal(2)
    assert watcher.returncode == 0


def test_submit_packs_just_the_work_and_checks_the_pack(handout):
    folder = handout("tabular")
    assert "nothing to hand in" in grade("submit", folder, code=2).stderr
    helped = answer("sarsa_update", "from mine import update\nupdate(q, transition, next_action, alpha, gamma)")
    write(
        folder,
        {"sarsa.py": helped, "mine.py": definition("sarsa_update").replace("sarsa_update", "update"), "junk.py": ""},
    )
    assert "30/100" in grade("submit", folder).stdout
    assert zipfile.ZipFile(folder / "submission.zip").namelist() == ["mine.py", "sarsa.py"]
    # The pack is now out of date, and must not count as a second answer.
    write(folder, {"sarsa.py": answer("sarsa_update")})
    assert "different answers" not in grade("check", folder, "--task", "sarsa_update").stdout
    write(folder, {"submission.zip": "mine"})
    assert "would be overwritten" in grade("submit", folder, code=2).stderr


def test_a_package_that_only_the_student_has_fails_their_own_check_too(handout):
    line = "    import hypothesis\n    assert hypothesis.settings().max_examples\n"
    source = answer("q_learning_update").replace("    future =", f"{line}    future =")
    folder = write(handout("tabular"), {"q_learning.py": source})
    shown = grade("check", folder, "--task", "q_learning_update", code=1).stdout
    assert "imports hypothesis" in shown and "missing_import" in shown


@pytest.mark.parametrize("arguments", [["q_learning.py"], ["-m", "provided.overestimation"]])
def test_a_module_runs_by_itself_and_a_stub_says_so(handout, arguments):
    done = run(GRADE[0], *arguments, cwd=handout("tabular"), code=None, env={"PATH": os.defpath})
    assert "q_learning_update is not written yet" in done.text and "Traceback" not in done.text
