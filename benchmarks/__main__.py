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
    commands,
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
    "commands": commands.each_assignment,
    "batch": classes.batch,
    "cells": classes.training_cells,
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
    "agent-run": agents.whole_assignments,
    "fairness": agents.fairness,
    "outside": agents.outside,
    "accuracy": accuracy.accuracy,
}
# The name `speed` stands for these: a class, a student's check and the author's loop.
SPEED = ["batch", "trained", "whole", "agent", "generate", "verify", "watch"]

if __name__ == "__main__":
    chosen = [name for word in sys.argv[1:] for name in (SPEED if word == "speed" else [word])]
    if strangers := set(chosen) - BENCHMARKS.keys():
        sys.exit(f"There is no benchmark named {min(strangers)}. Choose from: speed, {', '.join(BENCHMARKS)}.")
    peers = ["torch", "otter-grader", "nbgrader", "stable-baselines3"]
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in peers)
    print(f"{processors()} processors, {platform.platform()}, Python {platform.python_version()}, {versions}")
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder))
        for name in chosen or BENCHMARKS:
            print(f"\n{name}: {BENCHMARKS[name].__doc__}", flush=True)
            for line in BENCHMARKS[name](workspace):
                print(f"  {line}", flush=True)
