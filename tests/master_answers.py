"""Grades a set of answers to the shipped masters, confined and with hidden checks, and compares with their labels.

    python tests/master_answers.py tests/data/master-answers.toml

Each entry of a set is `[ASSIGNMENT."HOLE".right.NAME]` or `[ASSIGNMENT."HOLE".wrong.NAME]`. Its `source` is the whole
`def`, unindented, with any imports and helpers, or else the statement. A wrong one may give the id of its `mistake`.
"""

import ast
import copy
import tempfile
import textwrap
from pathlib import Path
from typing import NamedTuple

import click
import msgspec
import nbformat

from grader.authoring.generating import generation
from grader.authoring.masters import reading
from grader.authoring.masters.handout import MasterMaterial
from grader.formats import bundle as bundles
from grader.handin.files import Gathered, Upload
from grader.judge import Judge, Options

ROOT = Path(__file__).resolve().parents[1]


class Answer(NamedTuple):
    assignment: str
    hole: str
    label: str
    name: str
    source: str
    mistake: str | None

    def __str__(self):
        return f"{self.assignment}, {self.hole}, {self.label}: {self.name}"

    def is_borne_out_by(self, task):
        """A wrong answer must lose points, and not merely wait for another."""
        if self.label == "right":
            return task.status == "passed"
        return task.status in ("failed", "timed_out") and task.score < task.max_score


def answers_in(path):
    return [
        Answer(assignment, hole, label, name, entry["source"], entry.get("mistake"))
        for assignment, holes in msgspec.toml.decode(Path(path).read_bytes()).items()
        for hole, labelled in holes.items()
        for label in ("right", "wrong")
        for name, entry in labelled.get(label, {}).items()
    ]


def generate_master(name, out):
    generation.publish(MasterMaterial(reading.read(ROOT / "assignments" / name / f"{name}.ipynb")), out)


def _named(nodes, name):
    for node in nodes:
        targets = [ast.unparse(each) for each in getattr(node, "targets", [])]
        if name in [getattr(node, "name", None), *targets]:
            return node
    return None


def _lines_of(node):
    return slice(min(each.lineno for each in [node, *getattr(node, "decorator_list", [])]) - 1, node.end_lineno)


def _methods_and_the_rest(source):
    """Whatever takes `self` belongs in the class."""
    lines, methods = source.split("\n"), []
    for node in reversed(ast.parse(source).body):
        if isinstance(node, ast.FunctionDef) and [each.arg for each in node.args.args[:1]] == ["self"]:
            methods[:0] = lines[_lines_of(node)]
            del lines[_lines_of(node)]
    return textwrap.indent("\n".join(methods), "    "), "\n".join(lines).strip()


def put_in(solved, answer):
    """The solved notebook, with this answer in place of the reference's."""
    notebook, (root, _, method) = copy.deepcopy(solved), answer.hole.partition(".")
    for cell in notebook.cells:
        if cell.cell_type == "code" and (node := _named(ast.parse(cell.source).body, root)):
            own, above = _methods_and_the_rest(answer.source) if method else (answer.source.strip(), "")
            lines = cell.source.split("\n")
            lines[_lines_of(_named(node.body, method) if method else node)] = [own]
            cell.source = "\n".join([above, *lines]).strip()
            return notebook
    raise LookupError(f"{answer.assignment} has no hole {answer.hole}")


def graded(generated, answers, whole=False):
    """Each answer with its result. They are all to the assignment that was generated into this folder."""
    bundle = bundles.read(generated / "autograder" / "bundle.json")
    solved = nbformat.read(generated / "autograder" / f"{bundle.assignment}-solved.ipynb", 4)
    with Judge(bundle) as judge:
        for answer in answers:
            upload = Upload(f"{bundle.assignment}.ipynb", msgspec.json.encode(put_in(solved, answer)))
            yield answer, judge.grade(Gathered([upload]), Options() if whole else Options((answer.hole,)))


def task_of(answer, result):
    return next(task for task in result.tasks if task.id == answer.hole)


@click.command()
@click.argument("file", type=click.Path(exists=True))
@click.option("--whole", is_flag=True, help="Grade every task, and list the answers that cost another one.")
@click.option("--feedback", is_flag=True, help="Print what each wrong answer is told.")
def main(file, whole, feedback):
    answers, tasks = answers_in(file), {}
    for name in dict.fromkeys(answer.assignment for answer in answers):
        with tempfile.TemporaryDirectory() as folder:
            generate_master(name, Path(folder, name))
            for answer, result in graded(Path(folder, name), [a for a in answers if a.assignment == name], whole):
                task = tasks[answer] = task_of(answer, result)
                if not answer.is_borne_out_by(task):
                    print(f"against its label: {answer} ({task.status})\n{textwrap.indent(task.feedback(), '    ')}")
                elif feedback and answer.label == "wrong":
                    print(f"{answer} ({task.mistake})\n{textwrap.indent(task.feedback(), '    ')}")
                if others := [each.id for each in result.tasks if each is not task and each.status == "failed"]:
                    print(f"costs {', '.join(others)} too: {answer}")
    right, wrong = ([each for each in answers if each.label == label] for label in ("right", "wrong"))
    failed = [each for each in wrong if each.is_borne_out_by(tasks[each])]
    print(f"right answers that pass: {sum(each.is_borne_out_by(tasks[each]) for each in right)} of {len(right)}")
    print(f"wrong answers that fail: {len(failed)} of {len(wrong)}")
    print(f"of those, named: {sum(bool(tasks[each].mistake) for each in failed)}")


if __name__ == "__main__":
    main()
