"""An assignment with written questions, and synthetic answers to it."""

import io
import json
from functools import cache

from PIL import Image

from grader.authoring.generating.generation import generate
from grader.authoring.sources.course import Assignment
from grader.formats import bundle as bundles
from grader.handin.files import Gathered, Upload
from grader.handin.written.composing import find
from grader.handin.written.signs import Questionnaire
from synthetic import course, write

MODEL = "The maximum of noisy estimates is biased upwards, so bootstrapping from it spreads optimism."
MANIFEST = f"""
[tasks]
sarsa_update = 10

[written.bias]
prompt = "Why does $\\\\max_a Q(s, a)$ overestimate?"
points = 6
answer = "{MODEL}"
rubric = [{{ text = "Names the noise", points = 4 }}, {{ text = "Mentions bootstrapping", points = 2 }}]

[written.curves]
prompt = "Plot both agents' returns.\\n\\nWhich is safer, and why?"
points = 4
rubric = {{ "No plot" = -3, "No reason" = -1 }}
"""


@cache
def png(colour="teal"):
    buffer = io.BytesIO()
    Image.new("RGB", (40, 30), colour).save(buffer, "PNG")
    return buffer.getvalue()


def release(folder, manifest=MANIFEST, files=None, models=None):
    """Write the assignment under `folder`, and return what `grade generate` makes of it."""
    model = {"answers/curves.md": "SARSA keeps off the cliff. ![returns](model.png)", "answers/model.png": png("gold")}
    model = model if models is None else models
    write(folder / "essay", {"assignment.toml": manifest} | model | (files or {}))
    generate(course(), Assignment.read(folder / "essay/assignment.toml"), folder / "out")
    return folder / "out"


def shared_release(tmp_path_factory):
    folder = tmp_path_factory.getbasetemp() / "essay"
    return folder / "out" if folder.exists() else release(folder)


def writing_in(files, handout=None, code=""):
    """With no handout, it is read as under a bundle of release 0.2, which does not list the handout's prose."""
    prompts = {
        "bias": "Why does $\\max_a Q(s, a)$ overestimate?",
        "curves": "Plot both agents' returns.\n\nWhich is safer, and why?",
    }
    questionnaire = Questionnaire.of(bundles.read_public(handout)) if handout else Questionnaire(prompts, code=code)
    uploads = [Upload(path, data if type(data) is bytes else data.encode()) for path, data in files.items()]
    return find(Gathered(uploads), questionnaire)


def answered(notebook, question, *cells):
    """The notebook, with these cells or Markdown texts in place of the question's empty cell."""
    content = json.loads(notebook)
    at = next(at for at, cell in enumerate(content["cells"]) if cell["metadata"].get("rlgrade_answer") == question)
    made = [{"cell_type": "markdown", "metadata": {}, "source": cell} if type(cell) is str else cell for cell in cells]
    content["cells"][at : at + 1] = made
    return json.dumps(content)
