"""A handout from rlgrade 0.1 has no `release.json`, and only its bundle to say what it first held."""

import hashlib
import re
from pathlib import Path

from grader.formats import release as releases
from grader.formats.bundle import Bundle
from grader.formats.release import Release, ReleasedCell


def unlisted_release(handout: Path, bundle: Bundle, new: Release) -> Release:
    """What its listing would have said. `new` is the release that it is being brought to."""
    texts = {f"{name}.py": source for name, source in bundle.modules.items()}
    stubs = [
        re.search(rf"(?ms)^(def|class) {rule.id}\b.*?(?=\n+[^\s)]|\n*\Z)", bundle.modules[rule.module])
        for rule in bundle.rules
    ]
    cells = [ReleasedCell("code", stub[0]) for stub in stubs if stub]
    stamp = f"\n\n{releases.stamp(new.id)}"
    cells += [ReleasedCell("code", cell.text.removesuffix(stamp)) for cell in new.cells if cell.text.endswith(stamp)]
    kit = {path.relative_to(handout).as_posix(): path for path in handout.glob("grading/*/**/*") if path.is_file()}
    sha256 = {name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in kit.items()}
    return Release(id="", sha256=sha256, texts=texts, cells=cells)
