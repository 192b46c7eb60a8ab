"""A real Jupyter kernel, driven one cell at a time as a student does."""

import re
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.manager import start_new_kernel

from synthetic import notebook, write


class Kernel:
    """It starts in a handout's folder. Use it in a `with`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manager, self.client = start_new_kernel(kernel_name="python3", cwd=folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def run(self, *cells: str, seconds: float = 600) -> str:
        """Run each cell, also after one that raises. Return what the last printed, tracebacks too, without colours."""
        for cell in cells:
            messages: list[Any] = []
            reply = self.client.execute_interactive(
                cell, output_hook=messages.append, timeout=seconds, stop_on_error=False, allow_stdin=False
            )
            self.status = reply["content"]["status"]
            self.outputs = [message["content"] for message in messages]
        self.coloured = "".join(each.get("text", "") + "\n".join(each.get("traceback", [])) for each in self.outputs)
        return re.sub(r"\x1b\[[\d;]*m", "", self.coloured)

    def save(self, *cells: str) -> None:
        """Put these cells in the place of the handout's notebook."""
        write(self.folder, {next(self.folder.glob("*.ipynb")).name: notebook(*cells)})


def code_cells(path: Path) -> list[str]:
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def printed_by(folder, *cells):
    """What the last of these cells prints, when all are run in a new kernel in this folder."""
    with Kernel(folder) as kernel:
        return kernel.run(*cells)


def scores(printed):
    """The scores in the headline, as "N/M". If there are two, the first is the kernel's and the last is handed in."""
    lead = "In this kernel: |Your saved files, which are what you hand in: "
    return re.findall(rf"(?m)^(?:{lead})?([\d.]+/[\d.]*\d)", printed)
