import sys

from grader.judge import cache_key
from synthetic import ROOT


def test_the_regrade_key_covers_the_code_that_grades_and_no_other():
    names = {path.relative_to(ROOT / "grader").as_posix() for path in cache_key.deciding_files()}
    imported_by_name = {"worker/agent.py", "worker/probe.py"}
    assert {"values.py", "sandbox/limits.py", "judge/scoring.py", *imported_by_name} <= names
    assert not [name for name in names if name.startswith(("cli/", "classroom/", "reports/", "authoring/"))]


def test_the_regrade_key_changes_with_the_options_and_the_installed_packages(generated, tmp_path, monkeypatch):
    bundle_file = (generated("tabular") / "autograder/bundle.json").read_bytes()
    keys = [cache_key.digest(bundle_file, rules_only, True) for rules_only in (True, True, False)]
    (tmp_path / "site-packages/extra-1.0.dist-info").mkdir(parents=True)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path / "site-packages")])
    assert keys[0] == keys[1] != keys[2] != cache_key.digest(bundle_file, False, True)
