import compileall
import gc
import os
import shutil
from functools import cache

import msgspec
import pytest
from filelock import FileLock
from hypothesis import settings

import synthetic
from grader.authoring.generating.generation import generate
from grader.classroom import judges
from grader.formats import bundle as bundles
from grader.handin.files import gather
from master_answers import generate_master

os.environ["RLGRADE_CACHE"] = str(synthetic.ROOT / ".pytest_cache" / "rlgrade")  # and not the user's own
settings.register_profile("quick", derandomize=True, max_examples=150, deadline=None, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    """Where PYTHONDONTWRITEBYTECODE is set, each command that a test starts would compile the kit again."""
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(synthetic.ROOT / "grader", quiet=2)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported and collected stays to the end, so the garbage collector need never go through it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_itemcollected(item):
    """The tests that use a module's own fixtures go to one of xdist's workers, so that each is made once."""
    definitions = [each for found in item._fixtureinfo.name2fixturedefs.values() for each in found]
    if any(each.scope == "module" for each in definitions) and not item.get_closest_marker("xdist_group"):
        item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}.{item.path.stem}"))


@pytest.fixture(scope="session")
def generated(request, tmp_path_factory):
    """Gives the folder that `grade generate` writes for a shipped assignment."""

    @cache
    def of(name):
        base = tmp_path_factory.getbasetemp()
        out = (base.parent if hasattr(request.config, "workerinput") else base) / name  # one for all of xdist's workers
        with FileLock(f"{out}.lock"):
            if not out.exists() and name in synthetic.course().masters:
                generate_master(name, out)
            elif not out.exists():
                generate(synthetic.course(), synthetic.course().assignments[name], out)
        return out

    return of


@pytest.fixture
def handout(generated, tmp_path):
    """Gives a copy of a handout, with the tasks named (or with "all" every task) solved."""

    def of(name, *tasks):
        folder = shutil.copytree(generated(name) / "handout", tmp_path / "handout")
        for task in (
            [rule.id for rule in bundles.read(folder / bundles.IN_HANDOUT).rules] if tasks == ("all",) else tasks
        ):
            (folder / f"{synthetic.course().homes[task]}.py").write_text(synthetic.answer(task))
        return folder

    return of


@pytest.fixture(scope="session")
def judge(generated, tmp_path_factory):
    """Grades files or a path, confined and with hidden checks, in judges that stay warm between tests."""

    @cache
    def brief(name, rules_only):
        bundle = bundles.read(generated(name) / "autograder" / "bundle.json")
        bundle.seconds = 2
        return judges.Brief(f"{name}-{rules_only}", msgspec.json.encode(bundle), rules_only, [])

    used = set()

    def grade(work, name="tabular", rules_only=True):
        path = synthetic.write(tmp_path_factory.mktemp("work"), work) if isinstance(work, dict) else work
        used.add(brief(name, rules_only).batch)
        return judges.grade(brief(name, rules_only), gather(path))

    yield grade
    for batch in used:
        judges.dismiss(batch)


@pytest.fixture
def page():
    """A page in a real browser that has no network."""
    from playwright.sync_api import sync_playwright

    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not browser:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        running = playwright.chromium.launch(executable_path=browser)
        opened = running.new_context(offline=True, viewport={"width": 1100, "height": 900}).new_page()
        opened.complaints = []
        opened.on("request", lambda sent: sent.url.startswith("file:") or opened.complaints.append(sent.url))
        opened.on("console", lambda message: opened.complaints.append(message.text))
        opened.on("dialog", lambda dialog: (opened.complaints.append("a script ran"), dialog.dismiss()))
        yield opened
        running.close()
