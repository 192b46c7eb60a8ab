"""`make template`: writes `student_template/`, which is the whole reference with every solution stubbed."""

from grader.authoring.sources.course import Course
from grader.formats import storage

if __name__ == "__main__":
    course = Course()
    folder, sources = course.roots[0] / "student_template", course.sources()
    files = {folder / each.path.relative_to(each.reference): sources[name] for name, each in course.modules.items()}
    for path in set(folder.rglob("*.py")) - files.keys():
        path.unlink()
    for path, source in files.items():
        storage.write(path, source)
