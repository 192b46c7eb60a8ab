"""Random sequences of commands, edits, worksheets and kills on one graded folder, against a model of each grade.

`RLGRADE_SEQUENCES=2000 pytest tests/classroom/test_sequences.py --timeout 0` runs many, from a fresh seed.
"""

import copy
import csv
import os
import random
import shutil
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import msgspec
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import classes
from grader.classroom.folder import GradedFolder
from grader.classroom.marking import mark_changes
from grader.classroom.marking.marker import Marker
from grader.classroom.tables import shown
from grader.cli import main
from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.formats.result import Result, TaskResult
from grader.formats.written import Answer
from synthetic import write

STUDENTS = ["11", "12", "13"]
RULE, REWARD, WRITTEN = 25, 5, 10
WORDINGS = [("Names the noise", "Has a plot"), ("Says why it is too large", "Shows both curves")]
UNPLACED = "?"  # stands for a hand-in whose answer is not in its place
MAXIMUM = RULE + REWARD + WRITTEN
GRADEBOOK = f"Student,ID,Section,Tabular (8)\nPoints Possible,,,{MAXIMUM}\nA,11,1,\nB,12,1,\nC,13,1,\n"


def checks_give(version, work, rules_only):
    """A work is a number for its code, and the text of its written answer."""
    return random.Random(f"{version} {work[0]}").choice([0, 10, 20, RULE]) + (0 if rules_only else REWARD)


class Times:
    """When each hand-in came, in days after the due time. A worksheet is each student's day, and their extension."""

    def __init__(self):
        self.sheets, self.is_agreed, self.in_moodle = [], False, defaultdict(dict)
        self.typed, self.typed_for = {}, {}

    def take(self, sheet, is_agreed):
        """False if it is set aside as older."""
        if self.sheets and not is_agreed:
            (days, extended), (known, known_extended) = sheet, self.sheets[-1]
            moves = [days.get(student, -1) - known.get(student, -1) for student in STUDENTS]
            is_older = sheet in self.sheets or (min(moves) < 0 and extended.keys() <= known_extended.keys())
            if max(moves) <= 0 and is_older:
                return sheet == self.sheets[-1]
        self.sheets.append(sheet)
        self.is_agreed = is_agreed
        return True

    def tie_worksheet(self, works, passed_over):
        for student, day in self.sheets[-1][0].items() if self.sheets else []:
            own = self.in_moodle[student]
            if student in works and all(day != each if self.is_agreed else day > each for each in own.values()):
                if student in passed_over and passed_over[student] not in own:
                    own[passed_over[student]] = day
                elif self.is_agreed or works[student] not in own:
                    own[works[student]] = day

    def tie_typed(self, works):
        for student, work in works.items():
            if self.typed_for.get(student, [None])[0] != self.typed.get(student):
                self.typed_for[student] = self.typed.get(student), work if student in self.typed else None

    def came(self, student, work):
        day, its_work = self.typed_for.get(student, (None, None))
        if student in self.typed and (self.typed[student] != day or work == its_work):
            return self.typed[student]
        return self.in_moodle[student].get(work)

    def days_late(self, student, work):
        extension = self.sheets[-1][1].get(student, 0) if self.sheets else 0
        return max((self.came(student, work) or 0) - extension, 0)


class Sum(NamedTuple):
    start: object  # the mark that was there before the first item, if any
    items: set
    adjust: int
    cap: int  # what the question was worth, which limits a sum that starts from a typed number


class Model:
    """What the documents promise, with no files."""

    def __init__(self):
        self.work, self.came_from, self.replaced = {}, {}, defaultdict(set)
        self.scores = defaultdict(
            list
        )  # every score of each (student, work, whether it is partial, points of the question)
        self.floor = {}  # the score below which each of those falls only by agreement
        self.keep_higher = False
        self.marks, self.overrides, self.slip_days = {}, {}, {}
        self.times, self.previous, self.restored = Times(), {}, set()
        self.code_marks = {}
        self.worth, self.items = WRITTEN, [3, -1]

    def key(self, student):
        is_partial = not self.scores[student, self.work[student], False, self.worth]
        return student, self.work[student], is_partial, self.worth

    def with_worksheet(self, sheet, is_agreed=False):
        new = copy.deepcopy(self)
        if sheet:
            new.times.take(sheet, is_agreed)
        new.times.tie_worksheet(new.work, {})
        return new

    def lowered_by(self, sheet):
        """The students whose hand-in has a time, and who would lose by this worksheet."""
        new = self.with_worksheet(sheet)

        def loses(student):
            (score, is_final), later = self.score(student), new.score(student)[0]
            return later < score if is_final else new.days_charged(student) > self.days_charged(student)

        timed = [student for student, work in self.work.items() if self.times.came(student, work) is not None]
        return set(filter(loses, timed)) if self.times.sheets else set()

    def receive(self, student, work):
        self.replaced[student].add(self.work[student])
        self.floor = {key: floor for key, floor in self.floor.items() if key[0] != student}
        self.previous[student], self.work[student] = self.work[student], work
        self.restored.discard(student)

    def batch(self, place, download, version, rules_only, agreed, sheet=None, restored=None):
        """`agreed` are the students whose lower results a person accepts."""
        times, timed = self.times, self.with_worksheet(sheet, bool(agreed)).times
        for student, work in self.work.items() if timed.sheets else []:
            if work not in timed.in_moodle[student] and times.typed_for.get(student, (0, 0))[1] != work:
                times.tie_typed({student: work})  # it was waiting for a time
        is_taken, passed_over = sheet and times.take(sheet, bool(agreed)), {}
        if restored and restored not in self.restored:
            self.receive(restored, self.previous[restored])
            self.restored.add(restored)
        for student, work in download.items():
            if student in self.work and work != self.work[student]:
                is_elsewhere = place != self.came_from[student] or student in self.restored
                if (work in self.replaced[student] and is_elsewhere) or (rules_only and not self.key(student)[2]):
                    passed_over[student] = work
                    continue
                self.receive(student, work)
            self.work[student], self.came_from[student] = work, place
        times.tie_worksheet(self.work, passed_over if is_taken else {})
        times.tie_typed(self.work)
        for student, work in self.work.items():
            if not rules_only or self.key(student)[2]:
                score, key = checks_give(version, work, rules_only), (student, work, rules_only, self.worth)
                self.scores[key].append(score)
                self.floor[key] = score if student in agreed else max(score, self.floor.get(key, 0))

    def days_charged(self, student):
        return max(self.times.days_late(student, self.work[student]) - self.slip_days.get(student, 0), 0)

    def checks(self, student):
        key = self.key(student)
        return max(self.scores[key]) if self.keep_higher else self.floor.get(key, self.scores[key][-1])

    def answer(self, student):
        return self.work[student] if self.work[student][1] == UNPLACED else self.work[student][1]

    def code(self, student):
        return self.work[student][0], self.checks(student) - (0 if self.key(student)[2] else REWARD)

    def press(self, student, action):
        """A mark is a typed number, "full", or a `Sum`. It goes with the answer that was marked."""
        meant, marked = self.marks.pop(student, (None, None))
        meant = meant if marked == self.answer(student) or action == "keep" else None
        start, items, adjust, _ = meant if type(meant) is Sum else Sum(meant, set(), 0, None)
        if action in (0, 1):
            meant = Sum(start, items ^ {action}, adjust, self.worth) if items ^ {action} or adjust else start
        elif action == "points" and items:
            plain = Sum(start, items, 0, self.worth)
            meant = plain._replace(adjust=0 if self.total(plain) == 4 else 4 - self.unlimited(plain))
        elif action == "keep" and type(meant) is Sum:
            meant = meant._replace(cap=self.worth)
        else:
            meant = {"full": "full", "zero": "zero", "points": 4, "clear": None, "keep": meant}[action]
        if meant is not None:
            self.marks[student] = meant, self.answer(student)

    def unlimited(self, meant):
        start = {"full": self.worth, "zero": 0, None: 0}.get(meant.start, meant.start)
        return start + sum(self.items[item] for item in meant.items) + meant.adjust

    def total(self, meant):
        if type(meant) is not Sum:
            return self.unlimited(Sum(meant, set(), 0, None))
        return min(max(self.unlimited(meant), 0), meant.cap if type(meant.start) is int else self.worth)

    def written(self, student):
        meant, marked = self.marks.get(student, (0, ""))
        return self.total(meant) if marked == self.answer(student) and self.total(meant) <= self.worth else None

    def raw(self, student):
        points, marked = self.code_marks.get(student, (self.code(student)[1], self.code(student)))
        if self.written(student) is None or marked != self.code(student):
            return None
        return self.checks(student) - marked[1] + points + self.written(student)

    def score(self, student):
        """The score so far, and whether it is final."""
        override, raw = self.overrides.get(student, "+0"), self.raw(student)
        if override[0] not in "+-":
            return float(override), True
        if raw is None:
            return None, False
        days = self.days_charged(student)
        return min(max(raw * (10 - days) / 10 + float(override), 0), MAXIMUM), not self.key(student)[2]

    def finals(self):
        return {
            student: shown(score) if is_final else ""
            for student in self.work
            for score, is_final in [self.score(student)]
        }

    def spend(self, allowance):
        is_set = {student for student, override in self.overrides.items() if override[0] not in "+-"}
        worth_it = [student for student in self.work if student not in is_set and self.raw(student) != 0]
        self.slip_days = {each: min(allowance, self.times.days_late(each, self.work[each])) for each in worth_it}


class Killed(BaseException):
    pass


def rows(path, key="student"):
    with open(path, encoding="utf_8_sig", newline="") as file:
        return {row[key]: row for row in csv.DictReader(file) if row[key]}


def kept_files():
    """What a refused command must leave as it is. Results are saved as they arrive, and count for nothing yet."""
    paths = [*Path("graded").glob("[!.]*.*"), *Path("graded").glob("facts/[!.]*"), *Path().glob("graded/*/*/*.html")]
    return {path: path.read_bytes() for path in [*paths, *Path().glob("term.csv"), *Path().glob("upload.csv")]}


works = st.tuples(st.integers(0, 3), st.sampled_from(["", "", "One.", "Two.", UNPLACED]))
students = st.integers(0, len(STUDENTS) - 1)
kills = st.none() | st.none() | st.integers(0, 14)  # how many files are written first
sheets = st.none() | st.just(0) | st.integers(0, 3)  # a fresh worksheet, or how many downloads ago


class Office(RuleBasedStateMachine):
    bundle = root = None  # set by the test
    writes_left = None
    seen = Counter()

    def __init__(self):
        super().__init__()
        shutil.rmtree(self.root, ignore_errors=True)
        os.chdir(
            write(self.root, {"book.csv": GRADEBOOK, "graded/late.toml": classes.LATE + "platform_deducts = false"})
        )
        self.model, self.downloads, self.last = Model(), defaultdict(dict), "class"
        self.count, self.is_edited, self.has_had_a_full_batch = 0, False, False
        self.facts, self.own_columns = {}, {}
        self.wording, self.tabs = 0, {}
        self.is_moodle, self.days, self.extended, self.sheets = False, {}, {}, []
        self.correct(0)

    def teardown(self):
        os.chdir(self.root.parent)
        Office.seen["sequences"] += 1

    def run(self, command, kill=None):
        """None if it was killed."""
        before = kept_files()
        Office.writes_left = kill
        try:
            done = CliRunner().invoke(main, command.split(), catch_exceptions=False)
        except Killed:
            self.has_happened = any(path.parent.name == "facts" for path in kept_files().keys() - before)
            return None
        finally:
            Office.writes_left = None
        assert done.exit_code in (0, 2), done.output
        if done.exit_code:
            assert kept_files() == before, done.output
            Office.seen["refusals"] += 1
        Office.seen["worksheets refused"] += "would lower grades" in done.output
        Office.seen["worksheets set aside"] += "is older than" in done.output
        self.has_happened = done.exit_code == 0
        return done

    def known(self, number):
        return sorted(self.model.work)[number % len(self.model.work)]

    def hand_in(self, place, student, work):
        self.downloads[place][student] = work
        name = f"Student {'ABC'[STUDENTS.index(student)]}_{student}_assignsubmission_file"
        write(Path(place), {f"{name if self.is_moodle else student}/work.txt": f"{work[0]} {work[1]}"})
        if place == "class":
            self.days[student] = min(self.days.get(student, -1) + 1, 9)

    def worksheet(self, age):
        """Save one as sheet.csv, and return it with the option that gives it."""
        if age is None or not self.is_moodle:
            return None, ""
        if not age or not self.sheets:
            self.sheets.append((dict(self.days), dict(self.extended)))
        days, extended = sheet = self.sheets[max(len(self.sheets) - 1 - age, 0)]
        write(Path(), {"sheet.csv": classes.moodle_worksheet(dict.fromkeys(STUDENTS) | days, extended)})
        return sheet, "--worksheet sheet.csv"

    def grade(self, command, place, rules_only, agreed, kill, age=None, restored=None):
        """A command that is killed has happened wholly, or not at all. Return which."""
        sheet, option = self.worksheet(age)
        done = self.run(f"{command} {option}", kill)
        if done is None and not self.has_happened:
            return False
        old, new = self.model, copy.deepcopy(self.model)
        new.batch(place, {} if restored else self.downloads[place], self.version, rules_only, agreed, sheet, restored)
        # A mark on code stops counting when the checks give that code other points.
        finals = {} if agreed else old.finals()
        lost = [each for each, final in finals.items() if final and not new.finals()[each]]
        if not agreed and any(old.work[each] == new.work[each] for each in [*lost, *old.lowered_by(sheet)]):
            assert done.exit_code == 2, done.output
            return False
        assert done is None or done.exit_code == 0, done.output
        self.model = new
        self.last, self.has_had_a_full_batch = place, self.has_had_a_full_batch or not rules_only
        self.is_edited &= done is None
        self.has_drawn = done is not None
        return True

    @initialize(
        first=works,
        second=works,
        rules_only=st.sampled_from([False, False, True]),
        kill=kills,
        is_moodle=st.sampled_from([True, True, False]),
        age=sheets,
    )
    def first_batch(self, first, second, rules_only, kill, is_moodle, age):
        self.is_moodle, self.days = is_moodle, {"11": 0, "12": 1}
        self.hand_in("class", "11", first)
        self.hand_in("class", "12", second)
        self.downloads["first"] = dict(self.downloads["class"])
        shutil.copytree("class", "first")
        for each in (kill, None):
            self.batch(rules_only, each, age)
        self.the_views_show_them_after_any_command_that_ends()
        self.mark(0, 4)

    @rule(rules_only=st.sampled_from([False, False, True]), kill=kills, age=sheets)
    def batch(self, rules_only, kill, age=None, place="class"):
        command = f"batch {place} --autograder autograder --out graded {'--rules-only' * rules_only}"
        self.grade(command, place, rules_only, [], kill, age)

    @rule(age=st.sampled_from([None, 0, 99, 99]))
    def batch_the_first_download(self, age):
        self.batch(False, None, age, "first")

    @rule(student=st.sampled_from(STUDENTS), work=works, age=sheets)
    def resubmit_and_batch(self, student, work, age):
        self.worksheet(0)
        self.hand_in("class", student, work)
        self.batch(False, None, age)

    @precondition(lambda self: self.is_moodle)
    @rule(number=students, days=st.integers(0, 2), age=st.integers(1, 3), is_batch=st.booleans())
    def extend_in_moodle(self, number, days, age, is_batch):
        """The folder gets a fresh worksheet, and then one from before the extension was changed."""
        self.worksheet(0)
        self.extended = {each: count for each, count in (self.extended | {self.known(number): days}).items() if count}
        self.export(None, 0, False)
        self.the_views_show_them_after_any_command_that_ends()
        if is_batch:
            self.batch(False, None, age)
        else:
            self.export(None, age, False)

    @rule(number=students, kill=kills)
    def restore(self, number, kill):
        student = self.known(number)
        command = f"regrade graded --restore {student} --apply"
        if student in self.model.previous:
            rules_only = not self.has_had_a_full_batch
            Office.seen["restores"] += self.grade(command, self.last, rules_only, [student], kill, restored=student)
        else:
            assert "no earlier hand-in" in self.run(command).output

    @rule(student=st.sampled_from(STUDENTS), work=works, rules_only=st.sampled_from([False, False, True]), kill=kills)
    def partial_batch(self, student, work, rules_only, kill):
        self.hand_in(f"late-{student}", student, work)
        self.batch(rules_only, kill, None, f"late-{student}")

    @rule(student=st.sampled_from(STUDENTS), work=works)
    def resubmit(self, student, work):
        self.hand_in("class", student, work)

    @rule(version=st.integers(0, 4))
    def correct(self, version):
        self.version, worth = version, self.model.worth
        first, second = (
            bundles.RubricItem(*each) for each in zip(WORDINGS[self.wording], self.model.items, ["a", ""], strict=True)
        )
        questions = [  # the second is never answered, and keeps the maximum as it is
            bundles.Written(id="why", points=worth, prompt="Why?", rubric=[second, first][:: 2 * self.wording - 1]),
            bundles.Written(id="rest", points=WRITTEN - worth, prompt="And?"),
        ]
        bundle = msgspec.structs.replace(self.bundle, release=str(version), tasks=self.bundle.tasks + questions)
        write(Path(), {"autograder/bundle.json": msgspec.json.encode(bundle)})

    @rule(worth=st.sampled_from([3, 6, WRITTEN]), points=st.sampled_from([2, 3]), wording=st.integers(0, 1))
    def change_the_question(self, worth, points, wording):
        """Its points, and the order, texts and points of its items. Only the item that has an id changes in all."""
        self.model.worth, self.model.items[0], self.wording = worth, points, wording
        self.correct(self.version)
        self.regrade(False, True, None)

    @rule(version=st.integers(0, 4), keep_higher=st.sampled_from([None, True, False]), is_regrade=st.booleans())
    def correct_and_grade(self, version, keep_higher, is_regrade):
        """What most corrections lead to, and chance alone would seldom put together."""
        self.correct(version)
        if is_regrade:
            self.regrade(keep_higher, True, None)
        else:
            self.batch(False, None)

    @rule(
        keep_higher=st.sampled_from([None, True, False]),
        is_applied=st.sampled_from([True, True, False]),
        kill=kills,
        age=sheets,
    )
    def regrade(self, keep_higher, is_applied, kill, age=None):
        command = f"regrade graded { ({True: '--keep-higher', False: '--no-keep-higher'}.get(keep_higher, '')) }"
        if not is_applied:
            self.run(f"{command} {self.worksheet(age)[1]}", kill)
        elif self.grade(f"{command} --apply", self.last, not self.has_had_a_full_batch, STUDENTS, kill, age):
            self.model.keep_higher = self.model.keep_higher if keep_higher is None else keep_higher

    @rule(number=students, score=st.sampled_from([None, "7", "40", "+30", "-3"]))
    def override(self, number, score):
        self.model.overrides[self.known(number)] = score
        self.model.overrides = {student: each for student, each in self.model.overrides.items() if each}
        listed = [[student, each, f"reason {each}"] for student, each in self.model.overrides.items()]
        write(Path("graded"), {"overrides.csv": classes.table([["student", "score", "reason"], *listed])})

    @rule(number=students, days=st.sampled_from([None, 0, 1, 2, 3]))
    def type_a_time(self, number, days):
        times = self.model.times
        times.typed = {each: day for each, day in (times.typed | {self.known(number): days}).items() if day is not None}
        listed = [[student, "", f"2027-03-0{1 + each} 12:00"] for student, each in times.typed.items()]
        write(Path("graded"), {"extensions.csv": classes.table([["student", "due", "submitted"], *listed])})

    def on_the_page(self, student, task):
        marker = Marker(GradedFolder(Path("graded")), f"of-{student}" if task == "why" else "code")
        answer = marker.marks().answer(student, task)
        view = {"version": answer.reading.version, "view": mark_changes.view_of(answer)}
        return (
            answer,
            view,
            lambda **change: marker.save(task, marker.key_of(student), mark_changes.MarkChange(**change)),
        )

    @rule(number=students, action=st.sampled_from([0, 0, 1, "full", "zero", "points", "clear", "keep"]))
    def press_a_key(self, number, action):
        student = self.known(number)
        answer, view, save = self.on_the_page(student, "why")
        self.tabs.setdefault(student, view)
        given = {"points": 4, "keep": self.model.marks.get(student, [None])[0]}.get(action, 0)
        if given is None or self.model.total(given) > self.model.worth:
            with pytest.raises(Refusal):
                save(action=action, points=4, **view)
            return
        if action in (0, 1):
            (key,) = [key for key, item in answer.rubric.items.items() if item.text == WORDINGS[self.wording][action]]
            save(action="item", key=key, **view)
        else:
            save(action=action, points=4, **view)
        self.model.press(student, action)

    @rule(number=students, comment=st.sampled_from(["", "Good.", "Two\nlines"]))
    def type_a_comment(self, number, comment):
        """No grade changes."""
        answer, view, save = self.on_the_page(self.known(number), "why")
        was = "".join(mark.comment for mark in answer.current + answer.stale)
        save(action="comment", comment=comment, was=was, **view)

    @rule(number=students)
    def save_in_an_old_tab(self, number):
        student = self.known(number)
        _, view, save = self.on_the_page(student, "why")
        if (old := self.tabs.pop(student, view)) != view:
            with pytest.raises(mark_changes.OutOfDate):
                save(action="zero", **old)

    @rule(number=students, points=st.sampled_from([None, 0, 12]))
    def mark_the_code(self, number, points):
        student = self.known(number)
        _, view, save = self.on_the_page(student, "q_learning_update")
        save(action="clear" if points is None else "points", points=points or 0, **view)
        self.model.code_marks.pop(student, None)
        self.model.code_marks |= {} if points is None else {student: (points, self.model.code(student))}

    @rule(number=students, points=st.integers(0, WRITTEN))
    def mark(self, number, points):
        student, self.count, points = self.known(number), self.count + 1, min(points, self.model.worth)
        self.model.marks[student] = points, self.model.answer(student)
        sheet = [["student", "task", "points", "comment"], [student, "why", points, f"Comment {self.count}"]]
        write(Path("graded"), {f"marks/of-{student}.csv": classes.table(sheet)})

    @rule(name=st.sampled_from(["graded/grades.csv", "term.csv"]))
    def add_a_column(self, name):
        if Path(name).exists():
            found = rows(name)
            self.own_columns[name] = {student: f"about {student}" for student in found}
            self.save(name, [row | {"mine": f"about {student}"} for student, row in found.items()])

    @rule()
    def sort_one_column(self):
        if Path("graded/grades.csv").exists():
            found = list(rows("graded/grades.csv").values())
            scores = sorted((row["score"] for row in found), reverse=True)
            self.is_edited |= scores != [row["score"] for row in found]
            self.save("graded/grades.csv", [row | {"score": score} for row, score in zip(found, scores, strict=True)])

    def save(self, name, found):
        write(Path(), {name: classes.table([list(found[0]), *(row.values() for row in found)])})

    @rule(name=st.sampled_from(["grades.csv", "index.html", "students/11/feedback.html", "students/12/result.json"]))
    def delete_a_view(self, name):
        Path("graded", name).unlink(missing_ok=True)
        self.own_columns.pop(f"graded/{name}", None)

    def is_refused_as_edited(self, done):
        assert self.is_edited or "edited by hand" not in done.output
        return "edited by hand" in done.output

    @rule(kill=kills, age=st.integers(0, 3), is_taken=st.sampled_from([False, False, True]))
    def export(self, kill, age, is_taken):
        Path("upload.csv").unlink(missing_ok=True)
        write(Path(), {"upload.csv": "mine"} if is_taken else {})
        sheet, _ = self.worksheet(age)
        done = self.run(f"export graded {'sheet' if sheet else 'book'}.csv --max {MAXIMUM} --out upload.csv", kill)
        lowered, new = self.model.lowered_by(sheet), self.model.with_worksheet(sheet)
        if self.has_happened:
            assert not lowered and not is_taken
            self.model = new
            new.times.tie_typed(new.work)
        if done is None or self.is_refused_as_edited(done):
            return
        assert bool(lowered) == ("would lower grades" in done.output), done.output
        if done.exit_code == 0:
            self.has_drawn = True
            key, column = ("Identifier", "Grade") if sheet else ("ID", "Tabular (8)")
            uploaded = {student[-2:]: row[column] for student, row in rows("upload.csv", key).items()}
            assert uploaded == dict.fromkeys(STUDENTS, "") | new.finals()
        elif not lowered and not is_taken:
            assert "--rules-only" in done.output and not any(new.finals().values()), done.output

    @rule(allowance=st.none() | st.integers(0, 2), is_agreed=st.booleans())
    def term(self, allowance, is_agreed):
        options = "" if allowance is None else f"--slip-days {allowance} {'--apply' * is_agreed}"
        done = self.run(f"term graded --out term.csv {options}")
        if self.is_refused_as_edited(done):
            return
        if self.is_moodle and not self.model.times.sheets:
            assert "needs their emails" in done.output
            return
        self.has_drawn, before, spent = done.exit_code == 0, self.model.finals(), self.model.slip_days
        if allowance is not None:
            self.model.spend(allowance)
        falls = any(score and float(score) < float(before[student]) for student, score in self.model.finals().items())
        assert done.exit_code == (2 if falls and not is_agreed else 0), done.output
        if done.exit_code:
            self.model.slip_days = spent
        else:
            self.model.times.tie_typed(self.model.work)
            totals = {student.strip("s")[:2]: row["total"] for student, row in rows("term.csv").items()}
            assert totals == self.model.finals()

    @invariant()
    def every_grade_is_the_models(self):
        folder = GradedFolder(Path("graded"))
        grades = folder.grades(folder.record()).grades
        assert {grade.person.id: shown(grade.final) for grade in grades} == self.model.finals()
        for grade in grades:
            student, came = grade.person.id, grade.timing.submitted
            assert grade.automatic == self.model.checks(student)
            assert (came and came.day - 1) == self.model.times.came(student, self.model.work[student])
            assert came or grade.concerns or grade.is_set_by_hand or not self.model.times.sheets
            assert (
                grade.score is None or [step.score for step in grade.steps if step.score is not None][-1] == grade.score
            )

    @invariant()
    def the_views_show_them_after_any_command_that_ends(self):
        if vars(self).pop("has_drawn", False):
            scores = {student: shown(self.model.score(student)[0]) for student in self.model.work}
            assert {student: row["score"] for student, row in rows("graded/grades.csv").items()} == scores
            for student, score in scores.items():
                heading = f"tabular: {score} / {MAXIMUM}" if score else "tabular: no grade yet"
                assert heading in Path("graded/students", student, "feedback.html").read_text()

    @invariant()
    def no_fact_changes_and_no_column_is_lost(self):
        now = {
            path: path.read_bytes() for part in ("facts", "history/*") for path in Path("graded").glob(f"{part}/[!.]*")
        }
        assert self.facts.items() <= now.items()
        self.facts = now
        for name, cells in self.own_columns.items():
            assert cells.items() <= {student: row["mine"] for student, row in rows(name).items()}.items()


def result_of(brief, gathered):
    code, _, answer = gathered.uploads[0].data.decode().partition(" ")
    bundle = bundles.parse(brief.bundle, "")
    score = checks_give(bundle.release, [code], brief.rules_only)
    written = Answer(answer.replace(UNPLACED, ""))
    reward = 0 if brief.rules_only else REWARD
    tasks = [
        TaskResult("q_learning_update", "passed", score - reward, RULE, code_digest=code),
        TaskResult("reward_q_learning", "skipped" if brief.rules_only else "passed", reward, REWARD),
        TaskResult(
            "why", "unmarked" if answer else "not_started", None if answer else 0, bundle.points["why"], written=written
        ),
        TaskResult("rest", "not_started", 0, bundle.points["rest"], written=Answer()),
    ]
    return Result(assignment="tabular", score=score, max_score=MAXIMUM, tasks=tasks)


def test_no_sequence_loses_or_falsifies_a_grade(generated, tmp_path, monkeypatch):
    bundle = bundles.read(generated("tabular") / "autograder/bundle.json")
    bundle.tasks = [task for task in bundle.tasks if task.id in ("q_learning_update", "reward_q_learning")]
    Office.bundle, Office.root = bundle, tmp_path / "office"
    replace = os.replace

    def replace_unless_killed(source, target):
        if Office.writes_left is not None:
            Office.writes_left -= 1
            if Office.writes_left < 0:
                raise Killed
        replace(source, target)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "replace", replace_unless_killed)
    classes.grade_with(monkeypatch, result_of)
    asked = int(os.environ.get("RLGRADE_SEQUENCES", 0))
    limits = {"max_examples": asked or 25, "stateful_step_count": 30, "derandomize": not asked}
    limits["phases"] = [Phase.generate]  # shrinking a failure would outlast the time limit
    run_state_machine_as_test(Office, settings=settings(suppress_health_check=list(HealthCheck), **limits))
    print("Held:", dict(Office.seen))
