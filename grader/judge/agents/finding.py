"""How a check says that an agent has failed."""

from grader.formats.protocol import Raised
from grader.parts.mistakes import Mistake


class Finding(Exception):
    """What a check raises when the agent fails it.

    `evidence` is for the student. `mistake` is a known mistake or its id, if the evidence shows one. A
    `final` finding is one that neither chance nor a longer training could change, so it gets no retry.
    """

    def __init__(
        self, evidence: str, mistake: Mistake | str | None = None, final: bool = False, raised: Raised | None = None
    ) -> None:
        super().__init__(evidence)
        self.raised = raised  # where in the student's code, if the environment refused a call
        self.evidence, self.final = evidence, final
        self.mistake = mistake.id if isinstance(mistake, Mistake) else mistake
