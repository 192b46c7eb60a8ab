"""`grade mark`: the page's routes and its server.

The token is the first part of every address. A cookie would also go to every other server on this machine.
"""

import contextlib
import secrets
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import flask
import msgspec
from waitress import wasyncore
from waitress.server import create_server
from werkzeug import Response

from grader.classroom.facts import history
from grader.classroom.folder import GradedFolder
from grader.classroom.marking import page_data, staff_pages
from grader.classroom.marking.mark_changes import MarkChange, OutOfDate
from grader.classroom.marking.marker import ItemChange, Marker
from grader.classroom.marking.refreshing import Refresher
from grader.errors import Refusal
from grader.formats.written import MEDIA_TYPES
from grader.reports import plots
from grader.reports.answers import rendering

T = TypeVar("T")

HOST = "127.0.0.1"
_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# An SVG that is opened in a tab of its own is a document, and could otherwise run a script.
_FIGURE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"


def application(marker: Marker, token: str, on_change: Callable[[], None]) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=2**20)
    app.register_blueprint(_routes(marker, on_change), url_prefix=f"/{token}")
    app.register_blueprint(staff_pages.routes(marker, on_change), url_prefix=f"/{token}")

    @app.before_request
    def require_token() -> tuple[str, int] | None:
        given = flask.request.path.split("/")[1]
        if secrets.compare_digest(given.encode(), token.encode()):
            return None
        return "Open the whole address that `grade mark` printed. It changes each time.", 403

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.setdefault("Content-Security-Policy", _PAGE_POLICY)
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "no-referrer"
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.errorhandler(Refusal)
    def refuse(refusal: Refusal) -> tuple[dict[str, object], int]:
        return {"error": str(refusal), "is_out_of_date": isinstance(refusal, OutOfDate)}, 409

    @app.errorhandler(OSError)
    def cannot_write(error: OSError) -> tuple[dict[str, str], int]:
        return {"error": f"{error.filename}: {error.strerror}. If a spreadsheet has it open, close it."}, 409

    return app


def _routes(marker: Marker, on_change: Callable[[], None]) -> flask.Blueprint:
    routes = flask.Blueprint("marking", __name__, static_folder="static", static_url_path="/static")

    @routes.get("/")
    def page() -> Response:
        """If a staff's file has a bad row, the marking page says which."""
        with contextlib.suppress(Refusal):
            if not marker.graded().record.terms.questions:
                return flask.redirect("class")
        return marking_page()

    @routes.get("/marking")
    def marking_page() -> Response:
        return routes.send_static_file("page.html")

    @routes.get("/drawing/<name>")
    def asset(name: str) -> Response:
        return flask.send_file(rendering.ASSETS.get(name) or flask.abort(404))

    @routes.get("/overview")
    def overview() -> page_data.Reply:
        return page_data.overview(marker, flask.request.args.get("task"), "names" in flask.request.args)

    @routes.get("/answers/<task>/<key>")
    def answer(task: str, key: str) -> page_data.Reply:
        return page_data.answer(marker, task, key, "names" in flask.request.args)

    @routes.put("/answers/<task>/<key>")
    def save(task: str, key: str) -> page_data.Reply:
        marker.save(task, key, _sent(MarkChange))
        on_change()
        return page_data.marks_of(marker, task, key)

    @routes.put("/rubrics/<task>")
    def change_item(task: str) -> page_data.Reply:
        marker.change_item(task, _sent(ItemChange))
        on_change()
        return {}

    @routes.get("/curves/<task>/<key>")
    def curves(task: str, key: str) -> flask.Response:
        result = marker.find(key, task, marker.marks())[1].reading.result
        if not any(task.curve for task in result.tasks):
            flask.abort(404)
        with plots.DRAWING:
            drawn = plots.as_svg(plots.reward_curves(result.tasks))
        return flask.Response(drawn, mimetype="image/svg+xml", headers={"Content-Security-Policy": _FIGURE_POLICY})

    @routes.get("/figures/<name>")
    def figure(name: str) -> flask.Response:
        media_type = MEDIA_TYPES.get(Path(name).suffix) or flask.abort(404)
        folder = (marker.folder.path / history.FIGURES).resolve()
        response = flask.send_from_directory(folder, name, mimetype=media_type, as_attachment=name.endswith(".pdf"))
        response.headers["Content-Security-Policy"] = _FIGURE_POLICY
        return response

    return routes


def _sent(kind: type[T]) -> T:
    try:
        return msgspec.json.decode(flask.request.get_data(), type=kind)
    except msgspec.DecodeError as error:
        raise Refusal(f"That could not be saved: {error}.") from None


@contextlib.contextmanager
def serving(path: Path, name: str, port: int, tell: Callable[[str], None]) -> Iterator[str]:
    """Serve the page, and yield its address. On the way out, the grades are brought up to date."""
    folder = GradedFolder.existing(path)
    marker = Marker(folder, name)
    refresher = Refresher(folder, tell)
    refresher.soon()  # for whatever was typed into a file, or saved just before a kill
    token = secrets.token_hex(16)
    sockets: dict[int, Any] = {}
    try:
        server: Any = create_server(
            application(marker, token, refresher.soon), sockets, host=HOST, port=port, threads=6, asyncore_use_poll=True
        )
    except OSError as error:
        raise Refusal(f"Port {port} cannot be used: {error.strerror}. Leave out --port to get a free one.") from None
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield f"http://{HOST}:{server.effective_port}/{token}/"
    finally:
        server.task_dispatcher.shutdown()  # which waits for a mark that is being saved
        server.trigger.pull_trigger(lambda: wasyncore.close_all(sockets))
        thread.join()
        refresher.finish()
