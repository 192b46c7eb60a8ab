"""Puts the master's own test files into a copy of the homework, whatever the student has done to them."""

from collections.abc import Sequence

from grader.formats.homework import Homework, InstructorTest, MasterStep
from grader.formats.programs import Cell, Document, Work


def laid_over(work: Work, root: str, homework: Homework, steps: Sequence[MasterStep]) -> Work:
    """`work` has them among its data files. They become its modules, with each test as it was rewritten."""
    tests = [step for step in steps if isinstance(step, InstructorTest)]
    hidden = homework.hidden_files if any(test.hidden for test in tests) else {}
    names = [name for name in [*homework.test_files, *hidden] if name.endswith(".py")]
    lines = {root + name: work.data[root + name].decode(errors="replace").split("\n") for name in names}
    for test in tests:
        if test.source:
            rewritten, first = test.source.split("\n"), test.first_line - 1
            lines[root + test.file][first : first + len(rewritten)] = rewritten

    def gives_way(path: str) -> bool:
        return path in lines or path.rpartition("/")[2] == "conftest.py"

    entry, *others = work.documents
    documents = [entry, *(document for document in others if not gives_way(document.path))]
    documents += [Document(path, [Cell(path, None, "\n".join(text))]) for path, text in lines.items()]
    return Work(documents, {path: data for path, data in work.data.items() if not gives_way(path)})
