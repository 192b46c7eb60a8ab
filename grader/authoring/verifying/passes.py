"""Remembers which tasks have passed `grade verify`, for as long as nothing changes that could change the outcome."""

import os

from msgspec.structs import replace

from grader.authoring import cache
from grader.authoring.sources import dependencies
from grader.authoring.sources.course import Assignment, Course
from grader.formats.bundle import Bundle, Reward, Rule, WholeAgent
from grader.judge.grading import select

Verified = Rule | WholeAgent | Reward


class Passes:
    def __init__(self, course: Course, assignment: Assignment, secrets: int) -> None:
        """Make it before the course's code is loaded, so that an edit during the run is seen."""
        self._course = course
        self._digests = self._digests_now([task for task in assignment.manifest.tasks if task in course.homes])
        self._conditions = (assignment.manifest, secrets, os.environ.get("RLGRADE_WORKERS"))

    def includes(self, task: Verified, bundle: Bundle) -> bool:
        entry = self._entry(task, bundle)
        return bool(entry and entry.read(bool))

    def note(self, task: Verified, bundle: Bundle, has_passed: bool) -> None:
        """A failure is noted too, since it undoes an earlier pass."""
        if entry := self._entry(task, bundle):
            is_unedited = self._digests_now(_read_from_disk(task, bundle)).items() <= self._digests.items()
            entry.write(has_passed and is_unedited)

    def _digests_now(self, tasks: list[str]) -> dict[str, bytes | None]:
        return {task: dependencies.digest(self._course, task) for task in tasks}

    def _entry(self, task: Verified, bundle: Bundle) -> cache.CacheEntry | None:
        digests = [self._digests.get(name) for name in _read_from_disk(task, bundle)]
        # A rule is tried with its own modules, which its digest covers, and an agent with all of the assignment's.
        if not isinstance(task, Rule):
            modules = self._course.modules
            sources = {name: modules[name].source for name in bundle.modules if name in modules}
            digests.append(dependencies.digest_of_modules(sources))
        if not all(digests):
            return None
        setting = replace(bundle, tasks=[task], modules={}, solutions={})
        return cache.CacheEntry("passed", digests, setting, self._conditions)


def _read_from_disk(task: Verified, bundle: Bundle) -> list[str]:
    """The tasks whose own folders it depends on. A training uses the solutions of its rules, but not their cases."""
    kinds = (WholeAgent,) if isinstance(task, Reward) else (Rule, WholeAgent)
    return [each.id for each in select(bundle, (task.id,)) if isinstance(each, kinds)]
