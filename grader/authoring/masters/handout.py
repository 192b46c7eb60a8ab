"""`grade generate` for a master: its handout is the master itself, with the solutions taken out."""

import ast

from grader.authoring.generating import leaks
from grader.authoring.generating.handout import common_files
from grader.authoring.generating.notebook_file import NewCell, as_file
from grader.authoring.generating.notebooks import setup_cell
from grader.authoring.masters.bundling import Assembly
from grader.authoring.masters.model import HandoutCell, Master
from grader.authoring.masters.program import MasterProgram
from grader.formats import written
from grader.formats.bundle import Bundle
from grader.reports.templating import render

_CHECK_ALL = "check()"


class MasterMaterial:
    def __init__(self, master: Master) -> None:
        self.master, self.name = master, master.name

    def assemble(self, secret: str, earlier: Bundle | None) -> Bundle:
        with Assembly(self.master, secret) as assembly:
            self._program: MasterProgram = assembly.program
            return assembly.record()

    def texts(self, public: Bundle) -> object:
        return [(cell.kind, cell.text.shown, cell.attachments) for cell in self.master.cells], self._title

    @property
    def _title(self) -> str:
        return self.master.manifest.title or self.name

    def handout(self, public: Bundle, kit: dict[str, bytes]) -> dict[str, bytes]:
        assert public.homework
        readme = render("authoring/templates/master_README.md.jinja", bundle=public, title=self._title)
        own_readme = {"GRADING.md" if "README.md" in public.data else "README.md": readme.encode()}
        files = {file: source.encode() for file, source in public.homework.files.items()}
        notebook = {self.master.notebook: self._notebook(public, is_solved=False)} if self.master.notebook else {}
        return files | common_files(public, kit) | own_readme | notebook

    def solved(self, private: Bundle) -> dict[str, bytes]:
        modules = {f"{self.name}-solved/{file}": text.solved.encode() for file, text in self.master.modules.items()}
        if self.master.notebook:
            return modules | {f"{self.name}-solved.ipynb": self._notebook(private, is_solved=True)}
        return modules

    def _notebook(self, bundle: Bundle, is_solved: bool) -> bytes:
        """No output goes out, since any may give a solution away."""
        cells: list[NewCell] = []
        for cell in self.master.cells:
            text = cell.text.solved if is_solved else cell.text.shown
            if cell.joins_the_last:
                cells[-1].source += f"\n{text}"
            elif cell.checks != []:
                cells.append(NewCell(cell.kind, text, cell.metadata, cell.attachments))
        first_work = next((index for index, cell in enumerate(cells) if _is_to_run_or_answer(cell)), 0)
        cells.insert(first_work, setup_cell(bundle))
        if len(bundle.questions) < len(bundle.tasks):
            cells.append(NewCell("code", _CHECK_ALL))
        if "check" in {name for top in self._program.tops for name in top.piece.binds}:
            _call_check_by_its_full_name(cells, self.master.cells)
        return as_file(cells)

    def search(self, published: dict[str, bytes], private: Bundle) -> None:
        """What the master itself shows outside its markers is its author's choice, so that only gets a note."""
        own = leaks.squeezed(self.master.handed_out)
        needles: dict[str, str] = {}
        for hole in self._program.holes.values():
            nodes = list(hole.withheld())
            parts = leaks.telling_parts(hole.top.text.solved, nodes)
            needles |= {part: f"the solution of {hole.name}" for part in parts if part not in own}
            whole = leaks.squeezed(
                "\n".join(ast.get_source_segment(hole.top.text.solved, node) or "" for node in nodes)
            )
            if whole in parts and whole in own:
                self.master.notes.append(
                    f"The solution of {hole.name} also stands unmarked, where students will see it."
                )
        prose = written.letters(self.master.handed_out).lower()
        questions = [each for each in private.questions if not _is_quoted(each.model.text, prose)]
        files = {name: data for name, data in published.items() if "/grading/grader/" not in name}
        leaks.search(needles, files, private.secret, questions)


def _is_to_run_or_answer(cell: NewCell) -> bool:
    return cell.kind == "code" or bool(written.DIVIDER.search(cell.source))


def _is_quoted(model: str, prose: str) -> bool:
    """Whether the master's own text has any line of this model answer, as it has the given lines of a cell of code."""
    return any(written.letters(line).lower() in prose for line in model.split("\n") if written.letters(line))


def _call_check_by_its_full_name(cells: list[NewCell], of_the_master: list[HandoutCell]) -> None:
    """For a master that has a `check` of its own."""
    ours = {cell.text.shown for cell in of_the_master if cell.checks} | {_CHECK_ALL}
    for cell in cells:
        if cell.source in ours:
            cell.source = cell.source.replace("check(", "grader.notebook.check(")
