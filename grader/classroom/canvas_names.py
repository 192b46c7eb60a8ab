"""Which of Canvas's uploads are one student's own.

Canvas names a group's files after the group, and a student's after the student. Only the gradebook tells the two apart.
"""

from pathlib import Path

from msgspec import Struct

from grader.classroom.downloads.canvas import Name
from grader.classroom.gradebooks import Gradebook
from grader.classroom.identity import same_name
from grader.formats import storage

FILE = "canvas_names.json"


class Names(Struct, kw_only=True):
    format: int = 1
    students: dict[str, str] = {}  # by user id

    def is_one_students(self, upload: Name) -> bool:
        return same_name(upload.name, self.students.get(upload.user, ""))


def keep(folder: Path, book: Gradebook) -> None:
    students = {book.id_of(row): book.name_of(row) for row in book.students}
    storage.write_json(folder / FILE, Names(students=read(folder).students | students))


def read(folder: Path) -> Names:
    path = folder / FILE
    return storage.parse_json(path.read_bytes(), Names, path) if path.exists() else Names()
