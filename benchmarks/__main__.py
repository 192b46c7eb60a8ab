import importlib.metadata
import platform
import sys
import tempfile
from pathlib import Path

from benchmarks import (
    accuracy,
    agents,
    authoring,
    checking,
    classes,
    floor,
    marking,
    notebook,
    scale,
    scripts,
    training,
)
from benchmarks.timing import Workspace
from grader.judge.options import processors

BENCHMARKS = {
    "cold": checking.cold,
    "watch": checking.watch,
    "notebook": notebook.long_session,
    "whole": checking.whole,
    "memory": checking.memory,
    "batch": classes.batch,
    "trained": classes.trained_class,
    "floor": floor.answers_alone,
    "scale": scale.growing_class,
    "folder": classes.folder,
    "marking": marking.marking,
    "generate": authoring.generate,
    "verify": authoring.verify,
    "training": training.to_threshold,
    "diagnose": scripts.cost,
    "scripts": scripts.accuracy,
    "agent": agents.cost,
    "fairness": agents.fairness,
    "outside": agents.outside,
    "accuracy": accuracy.accuracy,
}

if __name__ == "__main__":
    if strangers := set(sys.argv[1:]) - BENCHMARKS.keys():
        sys.exit(f"There is no benchmark named {min(strangers)}. Choose from: {', '.join(BENCHMARKS)}.")
    peers = ["torch", "otter-grader", "nbgrader", "stable-baselines3"]
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in peers)
    print(f"{processors()} processors, {platform.platform()}, Python {platform.python_version()}, {versions}")
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder))
        for name in sys.argv[1:] or BENCHMARKS:
            print(f"\n{name}: {BENCHMARKS[name].__doc__}", flush=True)
            for line in BENCHMARKS[name](workspace):
                print(f"  {line}", flush=True)
