"""The kit as students and platforms install it: the code that they run, and none of the course."""

import importlib.metadata
import json
import re
from pathlib import Path

import grader
from grader.formats import versions
from grader.formats.bundle import Bundle
from grader.reports.templating import render

_FOR_INSTRUCTORS = ("_course/", "authoring/", "classroom/", "parts/cases/", "parts/formulas/")
# What the rest of the kit imports. Their versions are those of the kit's own pyproject.toml.
LIBRARIES = {
    "beautifulsoup4", "click", "django-static-mathjax", "filelock", "gymnasium", "jinja2", "junitparser",
    "markdown-it-py", "matplotlib", "msgspec", "nh3", "numpy", "pillow", "psutil", "py-landlock", "pygments",
    "pyseccomp", "pytest", "rich", "tomli", "tzdata", "watchfiles",
}  # fmt: skip


def files(bundle: Bundle) -> dict[str, bytes]:
    """A folder that `pip install .` installs, and whose grading/install.py does so with torch's CPU build."""
    package = Path(grader.__file__).parent
    paths = {path.relative_to(package).as_posix(): path for path in sorted(package.rglob("*")) if path.is_file()}
    code = {
        f"grading/grader/{name}": path.read_bytes()
        for name, path in paths.items()
        if not name.startswith(_FOR_INSTRUCTORS) and "__pycache__" not in name
    }
    project = render(
        "platforms/templates/pyproject.toml.jinja",
        version=importlib.metadata.version("rlgrade").partition("+")[0],
        is_a_package=bool(bundle.homework and bundle.homework.files),
        requirements=[json.dumps(each) for each in _requirements(bundle)],
    )
    # Not in pyproject.toml, so that Colab keeps the torch that it has.
    torch = versions.torch_requirements(importlib.metadata.version("torch")) if "torch" in bundle.packages else []
    script = render("platforms/templates/install.py.jinja", torch=list(map(json.dumps, torch)))
    return code | {
        "pyproject.toml": project.encode(),
        "requirements.txt": "".join(f"{line}\n" for line in [*torch, "."]).encode(),
        "grading/install.py": script.encode(),
    }


def _requirements(bundle: Bundle) -> list[str]:
    known = [each for each in importlib.metadata.requires("rlgrade") or [] if "extra ==" not in each]
    names = {each: re.split(r"[^\w.-]", each, maxsplit=1)[0] for each in known}
    kits = [each for each in known if names[each] in {*LIBRARIES, *bundle.packages}]
    return kits + bundle.requirements
