"""The instructor's side: tasks, manifests, generation and verification.

A task's `task.py` needs only the names here.
"""

from grader.authoring.cases import array, fields, halves, layers, lookup, tensor
from grader.authoring.task import Draw, Task
from grader.values import Case

__all__ = ["Case", "Draw", "Task", "array", "fields", "halves", "layers", "lookup", "tensor"]
