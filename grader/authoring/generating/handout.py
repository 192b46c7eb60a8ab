"""The files of a handout."""

from grader.authoring.bundling.assembly import assemble
from grader.authoring.generating import leaks, written
from grader.authoring.generating.notebooks import Texts, names_used, notebook
from grader.authoring.sources.course import Assignment, Course
from grader.formats import bundle as bundles
from grader.formats.bundle import Bundle
from grader.formats.diagnosis import ASPECTS
from grader.formats.release import PROVIDED
from grader.judge.plugin import check_files
from grader.platforms import github
from grader.reports.templating import render
from grader.text import listed

CLOSING_MARK = "<!-- tasks -->"  # what follows it in handout.md comes after the tasks

_CONFTEST = '''"""Lets plain `pytest` run the checks on the answers in this handout."""

from pathlib import Path

from grader.judge.plugin import InHandout


def pytest_configure(config):
    config.pluginmanager.register(InHandout(Path(__file__).resolve().parents[2], config))
'''
_GITIGNORE = ".venv/\n__pycache__/\n.ipynb_checkpoints/\n.pytest_cache/\nanswers-preview.html\nruns/\nsubmission.zip\n"


class CourseMaterial:
    def __init__(self, course: Course, assignment: Assignment) -> None:
        self._course, self._assignment, self.name = course, assignment, assignment.name

    def assemble(self, secret: str, earlier: Bundle | None) -> Bundle:
        private = assemble(self._course, self._assignment, secret, earlier)
        private.tasks += written.questions(self._assignment)
        return private

    def texts(self, public: Bundle) -> Texts:
        return texts_of(self._course, self._assignment, public)

    def handout(self, public: Bundle, kit: dict[str, bytes]) -> dict[str, bytes]:
        return handout_files(self._course, public, self.texts(public), kit)

    def search(self, published: dict[str, bytes], private: Bundle) -> None:
        needles = leaks.of_course(self._course, self._course.withheld_by(self._assignment))
        leaks.search(needles, published, private.secret, private.questions)

    def solved(self, private: Bundle) -> dict[str, bytes]:
        sources = self._course.sources(solved=self._course.homes)
        return {f"{self.name}-solved.ipynb": notebook(private, self.texts(private), sources)}


def texts_of(course: Course, assignment: Assignment, bundle: Bundle) -> Texts:
    def lesson(task: str) -> str:
        if task in assignment.manifest.tasks:
            return course.task_text(task, "lesson.md").strip()
        return f"`grade bring` copies your answer from `{course.graded[task]}`. It earns nothing, but is needed here."

    introduction, _, closing = course.handout_text(assignment).partition(CLOSING_MARK)
    return Texts(
        assignment.manifest.title or assignment.name,
        introduction.strip(),
        {task.id: lesson(task.id) for task in bundle.definitions},
        closing.strip(),
        {name for task in bundle.definitions for name in names_used(course.modules[task.module].source, task.id)},
    )


def _module_paths(course: Course, bundle: Bundle) -> dict[str, str]:
    """Where each module lies. Whatever is edited or imported stays at the top, where plain Python finds it."""
    modules = {name: course.modules[name] for name in bundle.modules if name in course.modules}
    imported = {each for name, module in modules.items() for each in module.imports - {name}}
    on_top = {*imported, *bundle.homes.values(), *(world.module for world in bundle.worlds.values())}
    only_run = {*bundle.agents, *bundle.experiments, *bundle.presets} - on_top
    return {
        name: f"{PROVIDED}/{module.file}" if name in only_run and module.is_in_a_chapter else module.file
        for name, module in modules.items()
    }


def handout_files(course: Course, bundle: Bundle, texts: Texts, runtime: dict[str, bytes]) -> dict[str, bytes]:
    """`bundle` is the public one."""
    packages = listed(bundle.runtime.packages)
    paths = _module_paths(course, bundle)
    provided = [name for name, path in paths.items() if path != course.modules[name].file]
    readme = render(
        "authoring/templates/README.md.jinja",
        aspects=ASPECTS,
        bundle=bundle,
        packages=packages,
        provided=provided,
        **vars(texts),
    )
    files = {path: bundle.modules[name] for name, path in paths.items()}
    files |= written.files(bundle) | {"README.md": readme}
    own = {name: text.encode() for name, text in files.items()}
    return own | common_files(bundle, runtime) | {f"{bundle.assignment}.ipynb": notebook(bundle, texts, bundle.modules)}


def common_files(bundle: Bundle, runtime: dict[str, bytes]) -> dict[str, bytes]:
    """What every handout has, whatever it is made from."""
    texts = {f"grading/checks/{name}": source for name, source in check_files(bundle).items()}
    texts |= {".gitignore": _GITIGNORE, "grading/checks/conftest.py": _CONFTEST}
    files = {name: text.encode() for name, text in texts.items()} | bundle.data | runtime | github.files(bundle)
    return files | {bundles.IN_HANDOUT.as_posix(): bundles.sealed(bundle)}
