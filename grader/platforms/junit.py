"""JUnit XML, for GitLab and any other CI: a test case for each task."""

from pathlib import Path

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite

from grader.formats import storage
from grader.formats.result import Result
from grader.text import one_line, printable


def write(result: Result, path: Path) -> None:
    suite = TestSuite(result.assignment)
    suite.add_property("score", "" if result.score is None else str(result.score))
    suite.add_property("max_score", str(result.max_score))
    for task in result.tasks:
        case = TestCase(task.id, classname=result.assignment)
        if task.status != "passed":
            kind = {"grader_error": Error, "skipped": Skipped, "unmarked": Skipped}.get(task.status, Failure)
            kind = Failure if task.is_unplaced else kind
            outcome = kind(one_line(task.mistake or task.message or task.status), task.status)
            outcome.text = printable("\n\n".join([task.feedback(), *result.problems]))
            case.result = [outcome]
        suite.add_testcase(case)
    report = JUnitXml()
    report.add_testsuite(suite)
    report.update_statistics()
    storage.write(path, report.tostring())
