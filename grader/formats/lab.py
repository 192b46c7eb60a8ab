"""The requests that only the lab makes of a worker. No grade depends on them."""

from msgspec import Struct


class OwnFiles(Struct, tag=True):
    """From now on, import these modules of the student's in place of the course's."""

    sources: dict[str, str]
    answered_elsewhere: list[str]  # the tasks whose answer is not in their own module, such as in a notebook


class RunExperiment(Struct, tag=True):
    """Call `run(seed)` of this module."""

    module: str
    seed: int
