"""What a command has to tell the instructor besides its result."""

from dataclasses import dataclass, field


@dataclass(kw_only=True)
class WithNotes:
    lists: dict[str, list[str]] = field(default_factory=dict)  # who needs a look, under a heading that says why

    def note(self, heading: str, who: str) -> None:
        self.lists.setdefault(heading, []).append(who)
