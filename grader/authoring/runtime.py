"""The kit as students and platforms install it: all of its code and none of its course."""

import importlib.metadata
import json
import re
from pathlib import Path

import grader
from grader.authoring.course import Assignment
from grader.formats.bundle import Bundle
from grader.reports.templating import render

_FOR_INSTRUCTORS = {"_course", "authoring", "classroom", "__pycache__"}
_FOR_INSTRUCTORS_TO_INSTALL = re.compile(r"(copydetect|flask|latex2mathml|mdit-py-plugins|nh3|waitress|dateparser)\b")


def runtime_files(assignment: Assignment, bundle: Bundle) -> dict[str, bytes]:
    """A folder that `pip install .` installs, and whose grading/install.py does so with torch's CPU build."""
    package = Path(grader.__file__).parent
    code = {
        f"grading/grader/{path.relative_to(package).as_posix()}": path.read_bytes()
        for path in sorted(package.rglob("*"))
        if path.is_file() and _FOR_INSTRUCTORS.isdisjoint(path.relative_to(package).parts)
    }
    uses_torch = "torch" in bundle.packages
    requirements = [
        requirement
        for requirement in importlib.metadata.requires("rlgrade") or []
        if "extra ==" not in requirement
        and not _FOR_INSTRUCTORS_TO_INSTALL.match(requirement)
        and (uses_torch or not re.match(r"torch\b", requirement))
    ]
    # The release that made the records, so that everybody computes alike.
    torch = f"torch=={importlib.metadata.version('torch').partition('+')[0]}" if uses_torch else ""
    project = render(
        "authoring/templates/pyproject.toml.jinja",
        version=importlib.metadata.version("rlgrade").partition("+")[0],
        requirements=[json.dumps(each) for each in requirements + assignment.manifest.packages],
    )
    return code | {
        "pyproject.toml": project.encode(),
        "requirements.txt": f"{torch}\n.\n".lstrip().encode(),
        "grading/install.py": render("authoring/templates/install.py.jinja", torch=torch).encode(),
    }
