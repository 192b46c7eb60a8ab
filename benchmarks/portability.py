"""Whether records made here hold under another Python and torch: `python -m benchmarks.portability PYTHON...`

Each PYTHON needs torch and the libraries of a handout. It runs this checkout's judge, confined.
"""

import subprocess
import sys

import msgspec

from grader.classroom import judges
from grader.formats import bundle as bundles
from grader.formats.points import Points
from grader.sandbox.processes import python_command
from tests import synthetic

_ABOUT = "import platform, numpy, torch; print(platform.python_version(), torch.__version__, numpy.__version__)"


def _verdicts(brief: judges.Brief) -> dict[synthetic.Sample, tuple[str, Points | None, str | None]]:
    graded = {sample: synthetic.grade_sample(brief, sample) for sample in synthetic.samples()}
    judges.dismiss(brief.batch)
    return {sample: (task.status, task.score, task.mistake) for sample, task in graded.items()}


def main(others: list[str]) -> None:
    brief = synthetic.brief_of_every_task()
    bundle = bundles.parse(brief.bundle, "the samples' bundle")
    bundle.python = ""  # so that an older one may grade it
    brief.bundle = msgspec.json.encode(bundle)
    here = _verdicts(brief)
    for python in others:
        brief.command = [python, *python_command(judges.__name__, "serve")[1:]]
        there = _verdicts(brief)
        differing = [sample for sample in here if here[sample] != there[sample]]
        versions = subprocess.check_output([python, "-c", _ABOUT], text=True).split()
        print(
            "Python {}, torch {}, NumPy {}:".format(*versions), f"{len(here) - len(differing)} of {len(here)} the same"
        )
        for sample in differing:
            print(f"  {sample.task}, {sample.name}: {here[sample]} here, {there[sample]} there", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
