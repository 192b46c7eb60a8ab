"""Runs the judges in Linux containers, where this machine cannot confine student code itself.

Only the judge goes into the container. It has no network and no folder of this machine's: the bundle and each hand-in
reach it through a pipe. Inside, it confines its workers as it does on any Linux, and refuses if it cannot.
"""

import hashlib
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import msgspec

from grader.classroom import judge_process, judges
from grader.errors import GraderFault, Refusal
from grader.formats import storage, versions
from grader.formats.bundle import Bundle
from grader.formats.result import Result, unfinished
from grader.handin.files import gather
from grader.judge.failsafe import faulted
from grader.platforms import installable_kit
from grader.reports.templating import render

MOST_JOBS = 4  # by default, since the engine's virtual machine has only a share of the memory
# How each engine is asked for the processor that it runs on. An emulated one has no seccomp, so the image must match.
_ARCHITECTURE = {
    "docker": ["version", "--format", "{{.Server.Arch}}"],
    "podman": ["info", "--format", "{{.Host.Arch}}"],
}
_ANSWER_SECONDS = 60
_SERVE = ["python", "-I", "-c", "from grader.classroom.judge_process import serve; serve()"]


def judge_command(bundle: Bundle, tell: Callable[[str], None]) -> list[str]:
    """The command that starts one judge. The image is built the first time, and again when the kit changes."""
    engine, architecture = _engine()
    platform = f"--platform=linux/{architecture}"
    files = image_files(bundle)
    image = f"localhost/rlgrade:{architecture}-{hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:16]}"
    if subprocess.run([engine, "image", "inspect", image], capture_output=True).returncode:
        tell(f"Building {image}. This takes a few minutes, once.")
        with tempfile.TemporaryDirectory(prefix="rlgrade-") as folder:
            for name, content in files.items():
                storage.write(Path(folder, name), content)
            built = subprocess.run([engine, "build", platform, "--tag", image, folder], capture_output=True)
        if built.returncode:
            said = (built.stdout + built.stderr).decode(errors="replace")[-3000:]
            raise Refusal(
                f"The grader's image could not be built, so nothing was graded. It needs the network.\n{said}"
            )
    options = ["--rm", "--interactive", "--network=none", "--security-opt=no-new-privileges", "--pull=never"]
    options.append("--log-driver=none")  # otherwise every result would be copied to the system's log
    return [engine, "run", *options, platform, image, *_SERVE]


def image_files(bundle: Bundle) -> dict[str, bytes]:
    """The kit as students get it, and the judge's program. No solution and no hidden case is among them."""
    files = [Path(judge_process.__file__).with_name(name) for name in ("__init__.py", "judge_process.py")]
    program = {f"grading/grader/classroom/{path.name}": path.read_bytes() for path in files}
    recipe = render("classroom/commands/Dockerfile.jinja", python=versions.platform_python(bundle))
    return installable_kit.files(bundle) | program | {"Dockerfile": recipe.encode()}


def _engine() -> tuple[str, str]:
    """The first engine that is running, and its architecture."""
    installed = {name: path for name in _ARCHITECTURE if (path := shutil.which(name))}
    for name, path in installed.items():
        try:
            answer = subprocess.run([path, *_ARCHITECTURE[name]], capture_output=True, timeout=_ANSWER_SECONDS)
        except subprocess.TimeoutExpired:
            continue
        architecture = answer.stdout.decode(errors="replace").strip()
        if answer.returncode == 0 and architecture.isalnum():
            return path, architecture
    step = f"Start {' or '.join(installed)}" if installed else "Install Docker Desktop or Podman, and start it"
    raise Refusal(f"Student code is confined in a Linux container here, and no engine is running. {step}.")


def grade_one(
    bundle: Bundle, submission: Path, rules_only: bool, save: Callable[[Result], None], tell: Callable[[str], None]
) -> Result:
    """`grade run`, in a container. Until it ends, the saved result says that there is no grade."""
    save(unfinished(bundle.assignment, bundle.points))
    brief = judges.Brief(secrets.token_hex(8), msgspec.json.encode(bundle), rules_only, [], judge_command(bundle, tell))
    try:
        result = judges.grade(brief, gather(submission))
    except GraderFault as fault:
        result = faulted(bundle, fault)
    finally:
        judges.dismiss(brief.batch)
    save(result)
    return result
