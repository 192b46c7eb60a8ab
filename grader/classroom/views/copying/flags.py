"""`copying.json`: the flags of a class, as the staff page shows them."""

from pathlib import Path

from msgspec import Struct

from grader.errors import Refusal
from grader.formats import storage

FILE = "copying.json"


class Side(Struct):
    owners: list[str]  # the hand-ins that have this text; none for the instructor's own
    text: str
    spans: list[tuple[int, int]]  # what it shares with the other side

    @property
    def pieces(self) -> list[tuple[str, bool]]:
        """The text, cut where it starts or stops being shared."""
        pieces, done = [], 0
        for start, end in self.spans:
            pieces += [(self.text[done:start], False), (self.text[max(start, done) : end], True)]
            done = max(done, end)
        return [*pieces, (self.text[done:], False)]


class CopyingFlag(Struct):
    task: str
    finding: str
    share: float
    is_code: bool
    sides: tuple[Side, Side]


class CopyingFlags(Struct, kw_only=True):
    format: int = 1
    inputs: str = ""  # a digest of what was compared
    flags: list[CopyingFlag] = []
    left_off: int = 0  # weaker flags, for which the page has no room
    notes: list[str] = []


def read(folder: Path) -> CopyingFlags:
    """If the file has gone or is damaged, the next batch makes it again."""
    try:
        return storage.parse_json((folder / FILE).read_bytes(), CopyingFlags, folder / FILE)
    except (FileNotFoundError, Refusal):
        return CopyingFlags(notes=["The hand-ins have not been compared. The next `grade batch` does that."])
