import json
import os
import subprocess
import sys
import sysconfig
import time
import venv
from pathlib import Path

import psutil

from grader.formats.archives import zipped
from grader.judge import Judge

GRADE = [sys.executable, "-m", "grader"]
TABULAR = ["q_learning_update", "sarsa_update", "double_q_update"]


def run(*command, cwd=None, env=None, code=0, input=""):
    done = subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        env=os.environ | {"RLGRADE_TRACEBACK": ""} | (env or {}),
        input=input,
        capture_output=True,
        text=True,
    )
    done.text = done.stdout + done.stderr
    assert code is None or done.returncode == code, done.text
    return done


def grade(*arguments, **options):
    done = run(*GRADE, *arguments, **options)
    assert "Traceback (most recent call last)" not in done.stderr, done.text
    return done


def read_json(path):
    return json.loads(Path(path).read_text())


def holds(new, old):
    """Whether `new` has all of `old`, whatever it adds."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


def task(result, name):
    return next(each for each in result.tasks if each.id == name)


def are_gone(processes):
    return not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in processes)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def borrowing_environment(folder):
    """A new environment that sees this one's libraries, and not the checkout."""
    venv.create(folder, with_pip=False, symlinks=True)
    packages = next(folder.glob("lib/python*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin" / "python"


def local_torch_index(folder):
    """Settings under which an install takes "torch" from a wheel that just points at this environment's."""
    import torch

    version = torch.__version__.partition("+")[0] + "+tests"
    info = f"torch-{version}.dist-info"
    wheel = {
        "borrowed.pth": sysconfig.get_path("purelib").encode(),
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n".encode(),
        f"{info}/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": b"",
    }
    name = f"torch-{version}-py3-none-any.whl"
    (folder / "torch").mkdir(parents=True)
    (folder / "torch" / name).write_bytes(zipped(wheel))
    (folder / "torch" / "index.html").write_text(f'<a href="{name}">{name}</a>')
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return {
        "RLGRADE_TORCH_INDEX": folder.as_uri(),
        "RLGRADE_PYTHON": sys.executable,
        "PIP_FIND_LINKS": "",
        "PIP_EXTRA_INDEX_URL": folder.as_uri(),
        "PATH": path,
    }


def without_system_calls(*names):
    """The start of a command that runs the rest as on a kernel that lacks these calls."""
    code = (
        "import errno, os, sys, pyseccomp as s; f = s.SyscallFilter(s.ALLOW); "
        f"[f.add_rule(s.ERRNO(errno.ENOSYS), name) for name in {names!r}]; "
        "f.load(); os.execvp(sys.argv[1], sys.argv[1:])"
    )
    return [sys.executable, "-c", code]


NO_LANDLOCK = without_system_calls("landlock_create_ruleset", "unshare", "mount")
# It keeps one right, to read files, because the interpreter may be in root's home.
_READ = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search", "--securebits=+no_setuid_fixup"]
AS_ORDINARY_USER = ["setpriv", "--reuid=12345", "--regid=12345", "--clear-groups", *_READ] if os.geteuid() == 0 else []


def grade_path(bundle, path, options=None):
    with Judge(bundle) as judge:
        return judge.grade(path, options)
