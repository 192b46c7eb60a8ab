"""The instructor's side: tasks, manifests, generation and verification.

A task's `task.py` needs only the names here.
"""

from grader.authoring.tasks.agent import AgentTask
from grader.authoring.tasks.rule import Draw, Task
from grader.parts.cases.arguments import array, call, fields, halves, layers, lookup, read, tensor
from grader.values import Case

__all__ = [
    "AgentTask",
    "Case",
    "Draw",
    "Task",
    "array",
    "call",
    "fields",
    "halves",
    "layers",
    "lookup",
    "read",
    "tensor",
]
