"""From a master to its private bundle."""

import contextlib
import importlib.metadata
import importlib.util
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TypeVar

import msgspec

from grader.authoring.bundling import data_and_packages
from grader.authoring.masters import autotests, examples, holes, suites
from grader.authoring.masters.model import HandoutCell, Master, as_id, imported_by
from grader.authoring.masters.program import MarkedHole, MasterProgram
from grader.authoring.masters.recording import ExampleRecorder, Unsteady
from grader.authoring.masters.tests import Tests
from grader.errors import Refusal
from grader.formats.bundle import AnyTask, Bundle, HoleTask, TestedTask, TrainedTask, Written
from grader.formats.homework import Example, Homework, InstructorTest, MasterStep
from grader.formats.manifest import is_reserved
from grader.formats.points import Points, added, tidy
from grader.formats.runtime import ONLOOKERS
from grader.formats.versions import running_python
from grader.formats.written import Answer
from grader.handin.files import Gathered, Upload
from grader.judge import Judge, Options
from grader.judge.homework.copies import Copies, Copy
from grader.judge.homework.tests import has_threshold
from grader.judge.options import processors
from grader.judge.sitting import Sitting
from grader.text import listed

_ALWAYS = ["numpy", "gymnasium", "matplotlib"]
_WITH_THE_KIT = ["torch", "pytest"]
_NEVER = {"otter", "nbgrader", "google", "grader", "PIL", *ONLOOKERS}
_SLOW_TO_IMPORT = ("torch", "gymnasium", "pandas", "pytest")
_SHARES = 4  # of the examples, each with a worker. It is fixed, so that every machine makes the same bundle

T = TypeVar("T")


class Assembly:
    """Use it in a `with`. The bundle is whole once `record` has been called."""

    def __init__(self, master: Master, secret: str) -> None:
        self.master, self.program = master, MasterProgram(master)
        self._where: dict[str, str] = {}  # of each example
        self.homework = self._homework([], [])
        self.bundle = self._bare_bundle(secret)
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> "Assembly":
        self.judge = self._cleanup.enter_context(Judge(self.bundle))
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _learn_its_tests(self) -> None:
        """Only a run of the reference tells what is in a test file, and what an AUTOTEST line stands for."""
        if self.master.suite or self.master.autotests:
            with self.reference() as (sitting, copy):
                suites.add_questions(self.master, sitting, copy)
                autotests.expand(self.master, sitting, copy)
            self.program = MasterProgram(self.master)

    def _plan(self) -> None:
        self._name_questions()
        made = self._examples()  # it may add cells, so it comes before anything counts them
        self.tests = Tests(self.master, self.program)
        self.homework = self.bundle.homework = self._homework(self.tests.all, made)

    def _name_questions(self) -> None:
        """A test cell with no name is called after what it tests. One that reaches no hole is just a cell."""
        master, taken = self.master, Counter[str]()
        for question in [each for each in master.questions if not each.id]:
            case = question.cases[-1]
            reached = self.program.tested_by(case)
            if not reached and not case.hidden:
                master.questions.remove(question)
                continue
            name = f"test_{reached[0].name.replace('.', '_')}" if reached else "test"
            taken[name] += 1
            question.id = as_id(name if taken[name] == 1 else f"{name}_{taken[name]}")

    def _examples(self) -> list[Example]:
        made = []
        for written in self.master.examples:
            for example in examples.of_source(written, self.program):
                while example.id in self._where:
                    example.id += "'"
                self._where[example.id] = written.where
                made.append(example)
        tested = {hole for case in self.master.cases for hole in self.program.tested_by(case)}
        scored = [hole for hole in self.program.holes.values() if self._is_a_scored_variable(hole, tested)]
        checks = {hole.top.cell: HandoutCell.check() for hole in scored if hole.top.cell}
        for cell, check in checks.items():
            place = self.master.cells.index(cell) + 1
            place += any(each.joins_the_last for each in self.master.cells[place : place + 1])
            self.master.cells.insert(place, check)
        self._variable_checks = {hole.name: checks[hole.top.cell] for hole in scored if hole.top.cell}
        for hole in scored:
            after = self.master.code_cells.index(checks[hole.top.cell]) if hole.top.cell else None
            self._where[hole.name] = hole.where
            made.append(examples.of_variable(hole, after))
        return made

    def _is_a_scored_variable(self, hole: MarkedHole, tested: set[MarkedHole]) -> bool:
        if hole.function:
            return False
        return self._stated_points(hole) is not None or not (self.master.has_own_points or hole in tested)

    def _stated_points(self, hole: MarkedHole) -> Points | None:
        """Its marker's, or its share of a question that has points and no tests."""
        for question in self.master.questions if hole.points is None else []:
            if question.points and not question.cases and hole.top.cell in question.cells:
                fellows = [each for each in self.program.holes.values() if each.top.cell in question.cells]
                return tidy(question.points / len(fellows))
        return hole.points

    def _homework(self, tests: list[InstructorTest], made: list[Example]) -> Homework:
        master, cells = self.master, self.master.code_cells
        places = {cell: index for index, cell in enumerate(cells)}
        return Homework(
            notebook=master.notebook,
            cells=[cell.text.shown for cell in cells],
            files={file: text.shown for file, text in master.modules.items()},
            scripts=master.scripts,
            test_files=[name for name, file in master.suite.items() if file.public is not None],
            holes=[
                holes.describe(hole, self.program, places[hole.top.cell] if hole.top.cell else 0)
                for hole in self.program.holes.values()
            ],
            tests=tests,
            examples=made,
            locked=[
                MasterStep(id=f"cell {index + 1}", source=cell.text.solved, after_cell=index, is_in_the_cell=True)
                for cell, index in places.items()
                if cell.is_locked
            ],
            constants=examples.constants(self.program),
            before_each_cell=master.before_each_cell,
            trains=True,
            hidden_files=master.hidden_files,
        )

    def _bare_bundle(self, secret: str) -> Bundle:
        master, manifest = self.master, self.master.manifest
        paths = [*master.modules, *master.suite, *master.private_files, *master.hidden_files]
        own = {part for path in paths if path.endswith(".py") for part in path.removesuffix(".py").split("/")}
        stated = data_and_packages.import_names(manifest)
        imported = imported_by(master.all_code) | ({"pytest"} if master.suite else set())
        imported -= (own - {*_ALWAYS, *_WITH_THE_KIT}) | sys.stdlib_module_names | _NEVER | set(stated)
        installed = sorted(name for name in imported if importlib.util.find_spec(name))
        if "gradescope_utils" in imported.difference(installed):  # a stand-in would lose the tests' points
            raise Refusal(f"The tests of {master.path} need `pip install gradescope-utils`.")
        if missing := sorted(imported - set(installed)):
            master.notes.append(f"Not installed here, so their calls do nothing during a check: {listed(missing)}.")
        further = [name for name in installed if name not in (*_ALWAYS, *_WITH_THE_KIT)]
        projects = importlib.metadata.packages_distributions() if further else {}
        return Bundle(
            assignment=master.name,
            tasks=[],
            modules={},
            agents={},
            presets={},
            preload=[name for name in _SLOW_TO_IMPORT if name in installed],
            packages=list(dict.fromkeys([*installed, *_ALWAYS, *stated])),
            requirements=[*manifest.packages, *(projects.get(name, [name])[0] for name in further)],
            elsewhere={},
            data=master.data,
            secret=secret,
            homework=self.homework,
            **manifest.limits_and_dates(running_python()),
        )

    def handin(self, is_solved: bool) -> Gathered:
        """The reference, or the untouched handout."""
        master = self.master
        uploads = [
            Upload(file, (text.solved if is_solved else text.shown).encode()) for file, text in master.modules.items()
        ]
        if master.notebook:
            sources = [cell.text.solved if is_solved else cell.text.shown for cell in master.code_cells]
            notebook = {"cells": [{"cell_type": "code", "source": source} for source in sources]}
            uploads.append(Upload(master.notebook, msgspec.json.encode(notebook)))
        return Gathered(uploads + [Upload(*each) for each in master.private_files.items() if is_solved])

    @contextlib.contextmanager
    def reference(self, options: Options | None = None) -> Iterator[tuple[Sitting, Copy]]:
        with self.judge.sit(self.handin(is_solved=True), options) as sitting:
            copies = Copies(sitting).all
            if not copies:
                raise Refusal(f"{self.master.path} has no code. {' '.join(sitting.handin.problems)}".strip())
            yield sitting, copies[0]

    def record(self, names_slips: bool = True) -> Bundle:
        self._learn_its_tests()
        self._plan()
        master, homework = self.master, self.homework
        private = holes.private_attributes(self.program, master.handed_out)
        if homework.tests or homework.examples:
            with self.reference() as (sitting, copy):
                self.tests.record(sitting, copy)
                recorders = [ExampleRecorder(sitting, copy, self.program, private, self._where) for _ in range(_SHARES)]
                recorders[0].study_holes()
                recorded = self._shared_out(self._is_recorded, recorders)
                homework.examples = [each for each in homework.examples if recorded[each.id]]
                if names_slips:
                    self._shared_out(ExampleRecorder.record_slips, recorders)
            homework.trains = self.tests.trains or any(each.trains for each in recorders)
        self.bundle.tasks = self._tasks(self._hole_tasks(private))
        homework.cells = [cell.text.shown for cell in master.code_cells]
        self._note_ungraded()
        master.notes[:] = dict.fromkeys(master.notes)
        return self.bundle

    def _shared_out(
        self, work: Callable[[ExampleRecorder, Example], T], recorders: list[ExampleRecorder]
    ) -> dict[str, T]:
        """What the work gives for each example, by its id."""

        def do(share: int) -> dict[str, T]:
            return {each.id: work(recorders[share], each) for each in self.homework.examples[share::_SHARES]}

        with self.judge.threads(processors()) as pool:
            return {name: result for share in pool.map(do, range(_SHARES)) for name, result in share.items()}

    def _is_recorded(self, recorder: ExampleRecorder, example: Example) -> bool:
        """A variable that nobody asked to score, and that cannot be, is left without a score."""
        hole = self.program.holes.get(example.id) if example.runs == 1 else None
        try:
            recorder.record(example, self.bundle.secret)
        except Unsteady:
            if hole and self._stated_points(hole) is not None:
                raise Refusal(f"{hole.where}: {hole.name} differs from run to run, so it needs a test.") from None
            if not hole:
                raise
            return False
        if not example.holes:
            raise Refusal(f"{self._where[example.id]}: {example.function} calls no hole.")
        return not hole or self._stated_points(hole) is not None or self._is_seen([hole.name], [example])

    @staticmethod
    def _is_seen(names: list[str], among: list[Example]) -> bool:
        return any(call.expected for each in among for run in each.public for call in run if call.hole in names)

    def _hole_tasks(self, private: set[str]) -> list[HoleTask]:
        called = {name for example in self.homework.examples for name in example.holes}
        in_order = sorted(self.program.holes.values(), key=lambda hole: self.program.tops.index(hole.top))
        for hole in in_order:
            if hole.name not in called and hole.points is not None:
                raise Refusal(f"{hole.where}: {hole.name} has points, but no example calls it outside another hole.")
        tasks = []
        for group, shared in holes.groups([hole for hole in in_order if hole.name in called], private):
            names = [hole.name for hole in group]
            if not self._is_seen(names, self.homework.examples):
                raise Refusal(
                    f"{group[0].where}: no example shows what {listed(names)} does, so any answer would pass. "
                    "Have the example use what it makes, and return the numbers."
                )
            points = added(1 if (stated := self._stated_points(hole)) is None else stated for hole in group)
            task_id = names[0] if len(names) == 1 else "-".join([names[0], *(n.partition(".")[2] for n in names[1:])])
            tasks.append(HoleTask(id=task_id[:60], points=points, holes=names, hidden=True))
            if len(names) > 1:
                self.master.notes.append(
                    f"{listed(names)} have one score, since they share self.{min(shared)}, which the handout never "
                    "names. Say in a docstring what that holds, and each gets its own."
                )
        self._fill_in_checks(tasks)
        return tasks

    def _fill_in_checks(self, tasks: list[HoleTask]) -> None:
        """Each is checked where its last example stood."""
        cells = {each.where: each.cell for each in self.master.examples}
        for task in tasks:
            last = [each for each in self.homework.examples if set(each.holes) & set(task.holes)][-1]
            cell = self._variable_checks.get(last.id) if last.runs == 1 else cells[self._where[last.id]]
            if cell:
                cell.set_checks([*(cell.checks or []), task.id])

    def _tasks(self, of_holes: list[HoleTask]) -> list[AnyTask]:
        quick: list[TestedTask] = []
        trained: list[TestedTask] = []
        for question in [each for each in self.master.questions if each.cases]:
            tests = self.tests.by_question[question.id]
            fields = {"id": question.id, "points": question.points, "is_all_or_nothing": question.is_all_or_nothing}
            if any(map(has_threshold, tests)):
                reached = {hole for test in tests for hole in test.holes}
                needs = [task.id for task in of_holes if reached.intersection(task.holes)]
                trained.append(TrainedTask(**fields, needs=needs, tests=[test.id for test in tests]))  # type: ignore[arg-type]
            else:
                quick.append(TestedTask(**fields, tests=[test.id for test in tests]))  # type: ignore[arg-type]
        written = [
            Written(id=e.id, points=e.points, prompt=e.prompt, model=Answer(e.model)) for e in self.master.essays
        ]
        tasks: list[AnyTask] = [*of_holes, *quick, *trained, *written]
        if not tasks:
            raise Refusal(
                f"Nothing in {self.master.path} can be graded: it has no test or example of a marked solution, and no "
                "question for a person. Put a solution between `# BEGIN SOLUTION` and `# END SOLUTION`, and test it."
            )
        for name, count in Counter(task.id.lower() for task in tasks).items():
            if count > 1 or is_reserved(name):
                raise Refusal(f"{self.master.path}: {name} names two tasks, or a column of grades.csv. Rename one.")
        return tasks

    def _note_ungraded(self) -> None:
        homework = self.homework
        graded = {name for example in homework.examples for name in example.holes}
        graded |= {name for hole in list(graded) for name in homework.hole(hole).builds_on}
        graded |= {name for test in homework.tests for name in test.holes}
        for_a_person = "\n".join(essay.model for essay in self.master.essays)
        ungraded = [
            hole.name
            for hole in self.program.holes.values()
            if hole.name not in graded and hole.top.text.solved not in for_a_person
        ]
        if ungraded:
            self.master.notes.append(f"No test or example reaches {listed(ungraded)}, which therefore earns nothing.")
