"""Random sequences of commands, edits and kills on one graded folder, against a model of what each grade should be.

`RLGRADE_SEQUENCES=2000 pytest tests/classroom/test_sequences.py --timeout 0` runs many, from a fresh seed.
"""

import copy
import csv
import os
import random
import shutil
from collections import defaultdict
from pathlib import Path

import msgspec
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

import classes
from grader.classroom.folder import GradedFolder
from grader.classroom.marking import mark_changes
from grader.classroom.marking.marker import Marker
from grader.classroom.tables import shown
from grader.cli import main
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


class Model:
    """What the documents promise, with no files."""

    def __init__(self):
        self.work, self.came_from, self.replaced = {}, {}, defaultdict(set)
        self.scores = defaultdict(
            list
        )  # every score of each (student, work, whether it is partial, points of the question)
        self.floor = {}  # the score below which each of those falls only by agreement
        self.keep_higher = False
        self.marks, self.overrides, self.days_late, self.slip_days = {}, {}, {}, {}
        self.code_marks = {}
        self.worth, self.items = WRITTEN, [3, -1]

    def key(self, student):
        is_partial = not self.scores[student, self.work[student], False, self.worth]
        return student, self.work[student], is_partial, self.worth

    def batch(self, place, download, version, rules_only, is_agreed):
        for student, work in download.items():
            if student in self.work and work != self.work[student]:
                is_outdated = work in self.replaced[student] and place != self.came_from[student]
                if is_outdated or (rules_only and not self.key(student)[2]):
                    continue
                self.replaced[student].add(self.work[student])
                self.floor = {key: floor for key, floor in self.floor.items() if key[0] != student}
            self.work[student], self.came_from[student] = work, place
        for student, work in self.work.items():
            if not rules_only or self.key(student)[2]:
                score, key = checks_give(version, work, rules_only), (student, work, rules_only, self.worth)
                self.scores[key].append(score)
                self.floor[key] = score if is_agreed else max(score, self.floor.get(key, 0))

    def checks(self, student):
        key = self.key(student)
        return max(self.scores[key]) if self.keep_higher else self.floor.get(key, self.scores[key][-1])

    def answer(self, student):
        return self.work[student] if self.work[student][1] == UNPLACED else self.work[student][1]

    def code(self, student):
        return self.work[student], self.checks(student) - (0 if self.key(student)[2] else REWARD)

    def press(self, student, action):
        """A mark is a typed number, "full", or items and an adjustment. It goes with the answer that was marked."""
        meant, marked = self.marks.pop(student, (None, None))
        items, adjust = meant if type(meant) is tuple and marked == self.answer(student) else (set(), 0)
        if action in (0, 1):
            meant = (items ^ {action}, adjust) if items ^ {action} or adjust else None
        elif action == "points" and items:
            meant = items, 0 if self.total(items, 0) == 4 else 4 - sum(self.items[item] for item in items)
        else:
            meant = {"full": "full", "zero": 0, "points": 4, "clear": None, "keep": meant}[action]
        if meant is not None:
            self.marks[student] = meant, self.answer(student)

    def total(self, items, adjust):
        return min(max(sum(self.items[item] for item in items) + adjust, 0), self.worth)

    def written(self, student):
        meant, marked = self.marks.get(student, (0, ""))
        if marked != self.answer(student):
            return None
        if type(meant) is tuple:
            return self.total(*meant)
        return self.worth if meant == "full" else meant if meant <= self.worth else None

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
        days = max(self.days_late.get(student, 0) - self.slip_days.get(student, 0), 0)
        return min(max(raw * (10 - days) / 10 + float(override), 0), MAXIMUM), not self.key(student)[2]

    def finals(self):
        return {
            student: shown(score) if is_final else ""
            for student in self.work
            for score, is_final in [self.score(student)]
        }

    def spend(self, allowance):
        is_set = {student for student, override in self.overrides.items() if override[0] not in "+-"}
        worth_it = [student for student in self.days_late if student not in is_set and self.raw(student) != 0]
        self.slip_days = {student: min(allowance, self.days_late[student]) for student in worth_it}


class Killed(BaseException):
    pass


def rows(path, key="student"):
    with open(path, encoding="utf_8_sig", newline="") as file:
        return {row[key]: row for row in csv.DictReader(file) if row[key]}


works = st.tuples(st.integers(0, 3), st.sampled_from(["", "", "One.", "Two.", UNPLACED]))
students = st.integers(0, len(STUDENTS) - 1)
kills = st.none() | st.none() | st.integers(0, 14)  # how many files are written first


class Office(RuleBasedStateMachine):
    bundle = root = None  # set by the test
    writes_left = None
    finished = 0

    def __init__(self):
        super().__init__()
        shutil.rmtree(self.root, ignore_errors=True)
        os.chdir(write(self.root, {"book.csv": GRADEBOOK, "graded/late.toml": classes.LATE}))
        self.model, self.downloads, self.last = Model(), defaultdict(dict), "class"
        self.count, self.is_edited, self.has_had_a_full_batch = 0, False, False
        self.facts, self.own_columns = {}, {}
        self.wording, self.tabs = 0, {}
        self.correct(0)

    def teardown(self):
        os.chdir(self.root.parent)
        Office.finished += 1

    def run(self, command, kill=None):
        """None if it was killed."""
        Office.writes_left = kill
        try:
            done = CliRunner().invoke(main, command.split(), catch_exceptions=False)
        except Killed:
            return None
        finally:
            Office.writes_left = None
        assert done.exit_code in (0, 2), done.output
        return done

    def known(self, number):
        return sorted(self.model.work)[number % len(self.model.work)]

    def hand_in(self, place, student, work):
        self.downloads[place][student] = work
        write(Path(place), {f"{student}/work.txt": f"{work[0]} {work[1]}"})

    def grade(self, command, place, rules_only, is_agreed, kill):
        """A command that is killed has happened wholly, or not at all. Return which."""
        entries = len(list(Path("graded/facts").glob("*.json")))
        done = self.run(command, kill)
        if done is None and entries == len(list(Path("graded/facts").glob("*.json"))):
            return False
        old, new = self.model, copy.deepcopy(self.model)
        new.batch(place, self.downloads[place], self.version, rules_only, is_agreed)
        # A mark on code stops counting when the checks give that code other points.
        lost = [] if is_agreed else [each for each, final in old.finals().items() if final and not new.finals()[each]]
        if any(old.work[each] == new.work[each] for each in lost):
            assert done.exit_code == 2, done.output
            self.last = place
            return False
        assert done is None or done.exit_code == 0, done.output
        self.model = new
        self.last, self.has_had_a_full_batch = place, self.has_had_a_full_batch or not rules_only
        self.is_edited &= done is None
        self.has_drawn = done is not None
        return True

    @initialize(first=works, second=works, rules_only=st.sampled_from([False, False, True]), kill=kills)
    def first_batch(self, first, second, rules_only, kill):
        self.hand_in("class", "11", first)
        self.hand_in("class", "12", second)
        for each in (kill, None):
            self.batch(rules_only, each)
        self.the_views_show_them_after_any_command_that_ends()
        self.mark(0, 4)

    @rule(rules_only=st.sampled_from([False, False, True]), kill=kills)
    def batch(self, rules_only, kill, place="class"):
        command = f"batch {place} --autograder autograder --out graded {'--rules-only' * rules_only}"
        self.grade(command, place, rules_only, False, kill)

    @rule(student=st.sampled_from(STUDENTS), work=works, rules_only=st.sampled_from([False, False, True]), kill=kills)
    def partial_batch(self, student, work, rules_only, kill):
        self.hand_in(f"late-{student}", student, work)
        self.batch(rules_only, kill, f"late-{student}")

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

    @rule(keep_higher=st.sampled_from([None, True, False]), is_applied=st.sampled_from([True, True, False]), kill=kills)
    def regrade(self, keep_higher, is_applied, kill):
        command = f"regrade graded { ({True: '--keep-higher', False: '--no-keep-higher'}.get(keep_higher, '')) }"
        if not is_applied:
            self.run(command, kill)
        elif self.grade(f"{command} --apply", self.last, not self.has_had_a_full_batch, True, kill):
            self.model.keep_higher = self.model.keep_higher if keep_higher is None else keep_higher

    @rule(number=students, score=st.sampled_from([None, "7", "40", "+30", "-3"]))
    def override(self, number, score):
        self.model.overrides[self.known(number)] = score
        self.model.overrides = {student: each for student, each in self.model.overrides.items() if each}
        listed = [[student, each, f"reason {each}"] for student, each in self.model.overrides.items()]
        write(Path("graded"), {"overrides.csv": classes.table([["student", "score", "reason"], *listed])})

    @rule(number=students, days=st.integers(0, 3))
    def set_lateness(self, number, days):
        self.model.days_late[self.known(number)] = days
        listed = [[student, "", f"2027-03-0{1 + each} 12:00"] for student, each in self.model.days_late.items()]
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
        typed = 4 if action == "points" else self.model.marks.get(student, [0])[0] if action == "keep" else 0
        if type(typed) is int and typed > self.model.worth:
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

    @rule(kill=kills)
    def export(self, kill):
        Path("upload.csv").unlink(missing_ok=True)
        done = self.run("export graded book.csv --out upload.csv", kill)
        if done is None or self.is_refused_as_edited(done):
            return
        self.has_drawn, finals = True, self.model.finals()
        if done.exit_code:
            assert "--rules-only" in done.output and not any(finals.values()), done.output
        else:
            uploaded = {student: row["Tabular (8)"] for student, row in rows("upload.csv", "ID").items()}
            assert uploaded == dict.fromkeys(STUDENTS, "") | finals

    @rule(allowance=st.none() | st.integers(0, 2), is_agreed=st.booleans())
    def term(self, allowance, is_agreed):
        options = "" if allowance is None else f"--slip-days {allowance} {'--apply' * is_agreed}"
        done = self.run(f"term graded --out term.csv {options}")
        if self.is_refused_as_edited(done):
            return
        self.has_drawn, before, spent = True, self.model.finals(), self.model.slip_days
        if allowance is not None:
            self.model.spend(allowance)
        falls = any(score and float(score) < float(before[student]) for student, score in self.model.finals().items())
        assert done.exit_code == (2 if falls and not is_agreed else 0), done.output
        if done.exit_code:
            self.model.slip_days = spent
        else:
            assert {student: row["total"] for student, row in rows("term.csv").items()} == self.model.finals()

    @invariant()
    def every_grade_is_the_models(self):
        folder = GradedFolder(Path("graded"))
        grades = folder.grades(folder.record()).grades
        assert {grade.person.id: shown(grade.final) for grade in grades} == self.model.finals()
        for grade in grades:
            assert grade.automatic == self.model.checks(grade.person.id)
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
        TaskResult("q_learning_update", "passed", score - reward, RULE),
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
    print(f"{Office.finished} sequences held")
