"""The judge: it holds the records, the worlds and the scores, and never runs a student's code."""

from grader.judge.entry_point import Judge
from grader.judge.options import Options

__all__ = ["Judge", "Options"]
