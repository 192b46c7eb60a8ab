"""`make template`: writes `student_template/`, which is the whole reference with every solution stubbed."""

from grader.authoring.sources.course import Course
from grader.formats import storage

if __name__ == "__main__":
    course = Course()
    folder, sources = course.roots[0] / "student_template", course.sources()
    for path in folder.glob("*.py"):
        if path.stem not in sources:
            path.unlink()
    for name, source in sources.items():
        storage.write(folder / f"{name}.py", source)
