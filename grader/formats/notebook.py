"""The request that only the notebook makes of a worker. No grade depends on it."""

from msgspec import Struct


class DigestAnswer(Struct, tag=True):
    """Say what this task's answer holds: under its own name, and under each global name that it reaches."""

    task: str


class GlobalDigest(Struct, frozen=True):
    digest: str
    shown: str  # the value, if it is short enough to quote
