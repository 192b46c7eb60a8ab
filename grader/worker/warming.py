"""What a worker process does once, before it meets any student's code."""

import gc
import importlib
import random
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from grader import agents
from grader.formats import protocol
from grader.formats.protocol import Setup
from grader.worker import torch_import
from grader.worker.course_modules import CourseModules
from grader.worker.loader.imports import MARK
from grader.worker.runtime import one_process
from grader.worker.runtime.stand_ins import StandIn

_COMPILER = "torch._dynamo"


def prepare(setup: Setup) -> CourseModules:
    gc.disable()  # collecting during the imports only slows them down
    agents.is_being_graded = True
    one_process.install()
    own = [name for name in setup.preload if name in setup.modules]
    course = CourseModules(setup.modules, setup.homes, own, setup.data, setup.worlds)
    if "torch" in setup.preload:
        torch_import.import_torch()
        torch_import.complete_for(setup.modules.values())
    for name in [*setup.preload, "grader.worker.probe", "numpy.random"]:
        if name not in own:
            importlib.import_module(name)
    if not setup.data:  # which each worker has to have in its own scratch folder
        course.prepare()
    # An unseeded default_rng() then follows the seed as well, so that one answer always gets one score.
    vars(sys.modules["numpy.random.bit_generator"])["randbits"] = random.getrandbits
    if "torch" in sys.modules:
        _ready_torch(sys.modules["torch"])
    protocol.decoder(protocol.Request)
    gc.freeze()
    gc.enable()
    return course


def import_library(name: str) -> bool:
    """Import a library for all later workers, and say whether that worked. If not, they will find out themselves."""
    is_new = name not in sys.modules
    try:
        library = torch_import.import_torch() if name == "torch" else importlib.import_module(name)
    except Exception:
        return False
    if is_new and name == "torch":
        _ready_torch(library)
    gc.freeze()
    return True


def _ready_torch(torch: ModuleType) -> None:
    torch.set_flush_denormal(True)
    defer_compiler(torch)
    if sys.platform == "linux":  # only there are workers forked
        importlib.import_module("grader.worker.tensors").warm_up()


def defer_compiler(torch: ModuleType) -> None:
    """The first `torch.optim` optimiser imports torch's compiler, for a second, only to tell it to keep out.

    A stand-in answers those two calls. Asked for anything else by a library, it imports the compiler and steps aside.
    """
    if _COMPILER in sys.modules:
        return

    def disable(function: Callable[..., Any] | None = None, *arguments: Any, **options: Any) -> Any:
        return disable if function is None else function

    def graph_break(*arguments: Any, **options: Any) -> None:
        return None

    def from_the_real_one(name: str) -> Any:
        if name.startswith("__") and name != "__path__":  # tools ask every module for such names
            raise AttributeError(name)
        if MARK in sys._getframe(1).f_globals:  # a student's settings for a compiler that will not be run
            return getattr(StandIn(_COMPILER), name)
        if sys.modules.get(_COMPILER) is stand_in:
            del sys.modules[_COMPILER], vars(torch)["_dynamo"]
        return getattr(importlib.import_module(_COMPILER), name)

    stand_in = ModuleType(_COMPILER)
    vars(stand_in).update(disable=disable, graph_break=graph_break, __getattr__=from_the_real_one)
    sys.modules[_COMPILER] = vars(torch)["_dynamo"] = stand_in
