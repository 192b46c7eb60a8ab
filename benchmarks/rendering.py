"""Compares what a marker sees of each answer in written_answers.toml with what JupyterLab shows of the same cells.

    python -m benchmarks.rendering PATH/TO/jupyter-lab [FOLDER FOR PICTURES [OTHER ANSWERS]]

Two renderings agree if they have the same words, in the same elements and colours, and each formula has the same
glyphs in the same fractions, scripts and rows. Fonts and spacing are not compared. It needs Python 3.11.
"""

import base64
import contextlib
import io
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomllib
from PIL import Image
from playwright.sync_api import Locator, Page, sync_playwright

from grader.formats import written
from grader.formats.bundle import Bundle, Written
from grader.student import preview

_HERE = Path(__file__).parent
_SETTINGS = {
    "@jupyterlab/notebook-extension/tracker.jupyterlab-settings": {"windowingMode": "none"},
    "@jupyterlab/apputils-extension/notification.jupyterlab-settings": {"fetchNews": "false"},
}


def _cells(answer: Any) -> list[dict[str, Any]]:
    if isinstance(answer, dict):
        output = {"output_type": "display_data", "metadata": {}, "data": answer}
        return [{"cell_type": "code", "metadata": {}, "source": "", "execution_count": 1, "outputs": [output]}]
    figure = io.BytesIO()
    Image.new("RGB", (30, 30), "teal").save(figure, "PNG")
    attachments = {"a.png": {"image/png": base64.b64encode(figure.getvalue()).decode()}}
    sources = answer if isinstance(answer, list) else [answer]
    return [{"cell_type": "markdown", "metadata": {}, "source": each, "attachments": attachments} for each in sources]


@contextlib.contextmanager
def _jupyterlab(program: str, folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for name, settings in _SETTINGS.items():
        (folder / "settings" / name).parent.mkdir(parents=True)
        (folder / "settings" / name).write_text(json.dumps(settings))
    places = {"JUPYTERLAB_SETTINGS_DIR": "settings", "JUPYTERLAB_WORKSPACES_DIR": "spaces", "JUPYTER_DATA_DIR": "data"}
    environment = os.environ | {name: str(folder / each) for name, each in places.items()}
    # The student ran their own cells, so their Jupyter trusts the outputs.
    subprocess.run([Path(program).with_name("jupyter-trust"), "answers.ipynb"], cwd=folder, env=environment, check=True)
    token = secrets.token_hex(16)
    options = [f"--port={port}", "--ip=127.0.0.1", f"--IdentityProvider.token={token}", "--allow-root", "--no-browser"]
    offline = ["--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command = [program, *options, *offline, "--LabApp.extension_manager=readonly"]
    server = subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL)
    try:
        while server.poll() is None:
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", port)):
                    break
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}/doc/tree/answers.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait()


def _outline(places: list[Locator]) -> str:
    script = (_HERE / "outline.js").read_text().partition("\n\n")[2]
    return " ".join(" ".join(str(place.evaluate(script)) for place in places).split())


def _open_in_jupyterlab(page: Page, address: str, cells: int) -> list[Locator]:
    page.goto(address)
    drawn = page.locator(".jp-MarkdownOutput, .jp-OutputArea-output")
    drawn.nth(cells - 1).wait_for(state="attached", timeout=120_000)
    page.wait_for_selector("mjx-container", timeout=120_000)
    page.wait_for_timeout(15_000)  # it gives no sign when the last formula is drawn
    return drawn.all()


def main(program: str, pictures: str = "", source: str | Path = _HERE / "written_answers.toml") -> None:
    answers = tomllib.loads(Path(source).read_text("utf-8"))
    questions = [Written(id=name, points=1, prompt="Why?") for name in answers]
    bundle = Bundle(
        assignment="a", tasks=[*questions], modules={}, agents={}, presets={}, preload=[], packages=[], elsewhere={}
    )
    cells, spans = [], {}
    for name, answer in answers.items():
        cells += _cells(written.heading(name, 1, "Why?"))
        spans[name] = slice(len(cells), len(cells) + len(_cells(answer)))
        cells += _cells(answer)
    with tempfile.TemporaryDirectory() as temporary, sync_playwright() as playwright:
        folder = Path(temporary)
        metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}
        (folder / "answers.ipynb").write_text(json.dumps(notebook))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        ours, theirs = (browser.new_page(viewport={"width": 800, "height": 900}) for _ in range(2))
        ours.goto(preview.write(bundle, folder / "answers.ipynb", folder).as_uri())
        ours.wait_for_selector("body[aria-busy=false]")
        agreeing = 0
        with _jupyterlab(program, folder) as address:
            drawn = _open_in_jupyterlab(theirs, address, len(cells))
            for name, span in spans.items():
                places = {"ours": [ours.locator(f"#answer-{name} .answer")], "JupyterLab": drawn[span]}
                outlines = {side: _outline(each) for side, each in places.items()}
                if len(set(outlines.values())) == 1:
                    agreeing += 1
                else:
                    print(name, *(f"  {side:10} {outline}" for side, outline in outlines.items()), sep="\n")
                for side, each in places.items() if pictures else []:
                    each[-1].screenshot(path=Path(pictures, f"{name}-{side}.png"))
    print(f"{agreeing} of {len(answers)} agree")


if __name__ == "__main__":
    main(*sys.argv[1:])
