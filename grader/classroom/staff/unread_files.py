"""Names the files in a graded folder that look meant for us, and are not read."""

import re
from pathlib import Path

from grader.classroom.staff import marks

_TABLE_LIKE = {".csv", ".tsv", ".txt", ".xls", ".xlsx", ".xlsm", ".ods", ".numbers", ".toml", ""}
# A word in a file's name, and the file that was probably meant.
_MEANT = {
    r"over+ides?|adjustments?": "overrides.csv",
    r"extensions?": "extensions.csv",
    r"groups?": "groups.csv",
    r"slip_?days?": "slip_days.csv",
    r"late": "late.toml",
    r"marks?|marking": f"a .csv file in {marks.FOLDER}/",
}


def notes(folder: Path, read: list[Path]) -> list[str]:
    """`read` are the files that are."""
    existing = [path for path in read if path.is_file()]

    def is_unread(path: Path) -> bool:
        return path.is_file() and path.name[0] not in ".~" and not any(map(path.samefile, existing))

    found = []
    for path in sorted(folder.glob("*")):
        meant = [name for word, name in _MEANT.items() if re.search(rf"(?i)(?<![a-z])({word})(?![a-z])", path.name)]
        if meant and path.suffix.lower() in _TABLE_LIKE and is_unread(path):
            found.append(f"{path.name} is not read. If it should count, its contents belong in {meant[0]}.")
        elif path.stem.lower() == "grades" and path.suffix.lower() != ".csv" and is_unread(path):
            found.append(f"{path.name} is not read. To change a score, use overrides.csv.")
    for path in filter(is_unread, sorted((folder / marks.FOLDER).rglob("*"))):
        if path.suffix.lower() in _TABLE_LIKE:
            name = path.relative_to(folder).as_posix()
            found.append(f"{name} is not read. Save it as {marks.FOLDER}/{path.stem}.csv.")
    return found
