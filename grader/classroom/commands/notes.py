"""What a command has to tell the instructor besides its result."""

from dataclasses import dataclass, field

from grader.classroom.views.publishing import Published


@dataclass(kw_only=True)
class WithNotes:
    lists: dict[str, list[str]] = field(default_factory=dict)  # who needs a look, under a heading that says why

    def note(self, heading: str, who: str) -> None:
        self.lists.setdefault(heading, []).append(who)

    def note_all_of(self, published: Published) -> None:
        for note in published.notes:
            self.note("Take care", note)
        for change in published.changes:
            self.note("Changed since grades.csv was last written", str(change))
