"""A synthetic class as each platform would hand it over, and the platforms' rules for taking feedback back."""

import contextlib
import csv
import io
import random
import re
import zipfile
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import datetime, timedelta

import yaml

from grader.classroom.commands import pools
from grader.formats.archives import zipped
from support import TABULAR
from synthetic import definition

# Work for the assignment `tabular`, by what its rules earn.
WORK = {
    85: "\n".join(map(definition, TABULAR)),
    50: "\n".join(map(definition, TABULAR[:2])),
    25: definition(TABULAR[0]) + definition(TABULAR[1], "return 1 / 0"),
    0: "print('nothing yet')\n",
}
DUE = datetime(2027, 3, 1, 23, 59)
LATE = f'due = {DUE.isoformat()}\ntime_zone = "UTC"\npercent_per_day = 10\n'
_NAMES = ["Student", "=1+1", "<img src=x onerror=alert(1)>", "Ñandú O'Ó", "学生", 'A "B", C', ".dot", "../up", "1_2_3"]
# Names that imitate the first student's upload, on each platform.
_FILES = ["hw.py", "hw.py", "hw.py", "student_1000_999999_hw.py", "x_LATE_1000_5_hw.py", "7700123_hw.py"]
_FILES += ["Student_1000_assignsubmission_file_hw.py"]


def grade_with(monkeypatch, result_of):
    """Let a batch get each result from `result_of(brief, gathered)`, in this process."""

    def pool(brief, jobs):
        def submit(gathered):
            future = Future()
            future.set_result(result_of(brief, gathered))
            return future

        return contextlib.nullcontext(pools.Pool(submit, lambda: 1, list))

    monkeypatch.setattr(pools, "local", pool)


@dataclass
class Member:
    number: int  # the platform's own id
    name: str
    team: int  # as a Moodle group's id, it is also some participant's number
    raw: int
    file: str
    days_late: int
    extended: int  # days
    bonus: int

    @property
    def email(self):
        return f"s{self.number}@example.edu"

    @property
    def submitted(self):
        return DUE + timedelta(days=self.days_late, hours=-5)

    @property
    def due(self):
        return DUE + timedelta(days=self.extended)

    @property
    def score(self):
        """The right one."""
        return self.raw * (10 - max(self.days_late - self.extended, 0)) / 10 + self.bonus

    @property
    def reason(self):
        return f"reason-{self.number}-end"


def make(size, largest_team=3):
    rng = random.Random(0)
    members = []
    while len(members) < size:
        team = 1000 + size - 1 - len(members)
        work = rng.choice(list(WORK)), rng.choice(_FILES), rng.choice([0, 0, 0, 1, 3])
        for _ in range(min(rng.randint(1, largest_team), size - len(members))):
            name = _NAMES[len(members) % len(_NAMES)]
            members.append(Member(1000 + len(members), name, team, *work, rng.choice([0, 0, 2]), rng.choice([0, 0, 5])))
    return members


def teams(members):
    found = {}
    for member in members:
        found.setdefault(member.team, []).append(member)
    return list(found.values())


def table(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def overrides(members, key):
    return table([["student", "score", "reason"], *([key(m), f"+{m.bonus}", m.reason] for m in members if m.bonus)])


def canvas_gradebook(members):
    rows = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Tabular Quiz (7)", "Tabular (8)", "Final Score"]
    ]
    rows.append(["    Points Possible", "", "", "", "", "5.00", "100.00", "(read only)"])
    return table(rows + [[m.name, m.number, f"00{m.number + 1}", m.email, "A", "4.00", "", "80"] for m in members])


def from_canvas(members):
    """The download, and the policy files that an instructor would write for it."""
    files, groups = {}, [["student", "same_as"]]
    for first, *others in teams(members):
        name = re.sub(r"\W", "", re.sub(r"_(\d+)_", r"\1", first.name)).lower()
        late = "LATE_" if first.days_late else ""
        files[f"{name}_{late}{first.number}_{first.number + 8000}_{first.file}"] = WORK[first.raw].encode()
        groups += [[other.number, first.number] for other in others]
    times = [[m.number, m.due, m.submitted] for m in members if m.days_late]
    return {
        "class": zipped(files),
        "book.csv": canvas_gradebook(members),
        "graded/late.toml": LATE + "platform_deducts = false",
        "graded/groups.csv": table(groups),
        "graded/extensions.csv": table([["student", "due", "submitted"], *times]),
        "graded/overrides.csv": overrides(members, lambda m: m.number),
    }


def _in_moodle(moment):
    return f"{moment:%A}, {moment.day} {moment:%B %Y, %I:%M %p}"


def _moodle_status(member):
    parts = ["Submitted for grading"]
    if member.days_late > member.extended:
        days = member.days_late - member.extended - 1
        parts.append(f"{days} days 19 hours late" if days else "19 hours late")
    if member.extended:
        parts.append(f"Extension granted until: {_in_moodle(member.due)}")
    return " - ".join(parts)


def from_moodle(members, in_groups, is_flat=False):
    files = {}
    rows = [["Identifier", "Full name", "Email address", "Status", "Group", "Grade", "Maximum Grade"]]
    rows[0] += ["Grade can be changed", "Last modified (submission)", "Last modified (grade)", "Feedback comments"]
    for m in members:
        group = f"R&D_{m.team}: team"
        name, number = (group.replace("&", "&amp;"), m.team) if in_groups else (m.name, m.number)
        folder = re.sub(r"[&<>\"'/:]", "", name.replace("_", " ")) + f"_{number}_assignsubmission_file"
        files[f"{folder}{'_' if is_flat else '/'}{m.file}"] = WORK[m.raw].encode()
        rows.append([f"Participant {m.number}", m.name, m.email, _moodle_status(m), group, "", "100.00", "Yes"])
        rows[-1] += [_in_moodle(m.submitted), "-", ""]
    return {"class": zipped(files), "book.csv": table(rows if in_groups else [row[:4] + row[5:] for row in rows])}


def moodle_worksheet(days_late, extended=()):
    """Of students 11 to 13, by how late each handed in, or None if they did not, and by their days of extension."""
    rows = [["Identifier", "Full name", "Email address", "Status", "Grade", "Maximum Grade", "Grade can be changed"]]
    rows[0] += ["Last modified (submission)", "Last modified (grade)", "Feedback comments"]
    for student, days in days_late.items():
        name = f"Student {'ABC'[int(student) - 11]}"
        member = Member(int(student), name, 0, 0, "", days or 0, dict(extended).get(student, 0), 0)
        status, came = _moodle_status(member), _in_moodle(member.submitted)
        if days is None:
            status, came = status.replace("Submitted for grading", "No submission"), "-"
        rows.append([f"Participant {student}", name, member.email, status, "", "100.00", "Yes", came, "-", ""])
    return table(rows)


def from_gradescope(members):
    files, listing = {}, {}
    for team in teams(members):
        people = [{":name": m.name, ":sid": f"00{m.number + 1}", ":email": m.email} for m in team]
        listing[f"submission_{team[0].team}"] = {":submitters": people, ":created_at": f"{team[0].submitted}.000 Z"}
        files[f"export/submission_{team[0].team}/{team[0].file}"] = WORK[team[0].raw].encode()
    return {
        "class": zipped(files | {"export/submission_metadata.yml": yaml.safe_dump(listing).encode()}),
        "book.csv": canvas_gradebook(members),
        "graded/late.toml": LATE,
        "graded/extensions.csv": table([["student", "due"], *([m.email, m.due] for m in members if m.extended)]),
        "graded/overrides.csv": overrides(members, lambda m: m.email),
    }


def unzipped(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def canvas_receives(path, members):
    """Each student's comment. Canvas takes the first two numbers for the ids, and shows it to the whole group."""
    received = {}
    for name, text in unzipped(path).items():
        user, attachment = [int(part) for part in name.split("_") if part.isdigit()][:2]
        assert attachment == user + 8000
        received |= {m.number: text for team in teams(members) if team[0].number == user for m in team}
    return received


def moodle_receives(path):
    """Each participant's file. Moodle takes what follows the first underscore for their number."""
    parts = {name: name.split("/")[0].split("_") for name in unzipped(path)}
    assert all(each[2:] == ["assignsubmission", "file"] and each[0][0] not in ".~" for each in parts.values())
    return {int(parts[name][1]): text for name, text in unzipped(path).items()}
