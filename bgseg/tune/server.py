"""The tuning page's server. It listens on loopback, and answers only requests with its access token."""

import hashlib
import logging
import secrets
import socket
from collections.abc import Callable
from typing import Any

import flask
from werkzeug.serving import BaseWSGIServer, make_server

from bgseg.core.errors import BgsegError, ParameterError, describe
from bgseg.core.params import Number, parse_value
from bgseg.pipeline.config import PipelineConfig, as_text
from bgseg.pipeline.results import RequestedOutputs
from bgseg.segmentation import subtractors
from bgseg.sinks import pages
from bgseg.tune import form
from bgseg.tune.preview import Preview, SupersededError

HOST = "127.0.0.1"
INDEX = Number(0, 1e9, whole=True)
VIEWS = {
    "tracks": ("track", RequestedOutputs.TRACKS),
    "events": ("events", RequestedOutputs.EVENTS),
}  # the others show masks
POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
    "connect-src 'self'; frame-ancestors 'none'"
)


def _opening(preview: Preview, first: PipelineConfig) -> dict[str, Any]:
    frames, changes = preview.frames, first.changes()
    controls = {name: form.controls(name) for name in subtractors.METHODS}
    changed = [control for control in controls[first.method] if control["key"] in changes]
    return {
        "name": frames.source.name,
        # What a browser has kept is for one input and one command.
        "identity": hashlib.sha256(repr((frames.source.name, first.to_dict())).encode()).hexdigest(),
        "size": frames.shape[::-1],
        "count": len(frames.numbers),
        "fps": frames.source.fps,
        "method": first.method,
        "controls": controls,
        "values": {
            owner: {c["key"]: as_text(changes[c["key"]]) for c in changed if c["isShared"] == is_shared}
            for owner, is_shared in ((first.method, False), ("shared", True))
        },
        "shapes": form.shapes(first, frames.shape),
    }


def make_app(
    preview: Preview, first: PipelineConfig, command: Callable[[str, PipelineConfig], str], access_token: str
) -> flask.Flask:
    app = flask.Flask("bgseg.web", static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = 1_000_000
    frames, opening = preview.frames, _opening(preview, first)

    @app.before_request
    def refuse_strangers() -> None:
        """Another site must not read the video, whether by its own scripts or by pointing its name here."""
        host = flask.request.headers.get("Host", "")
        own = [f"{name}:{flask.request.environ['SERVER_PORT']}" for name in (HOST, "localhost")]
        if host not in own or flask.request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            flask.abort(403)

    @app.before_request
    def require_token() -> None:
        """Every local user can connect. A cookie would not do: browsers send it to all ports of a host."""
        request_token = flask.request.args.get("token", "")
        if not secrets.compare_digest(request_token.encode(), access_token.encode()):
            flask.abort(403, "The token is missing or invalid. Open the full URL that bgseg tune printed.")

    @app.after_request
    def add_privacy_headers(response: flask.Response) -> flask.Response:
        response.headers["Referrer-Policy"] = "no-referrer"  # the page's URL contains the token
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.get("/")
    def page() -> Any:
        text = pages.page("bgseg.tune", "bgseg tune", opening, ("controls.js", "editor.js"))
        return text, {"Content-Security-Policy": POLICY}

    @app.post("/settings")
    def settings() -> Any:
        recipe = form.recipe_of(asked := flask.request.get_json(), first, frames.shape)
        verb = VIEWS[asked["view"]][0] if asked["view"] in VIEWS else "run"
        return {"yaml": recipe.to_yaml(), "command": command(verb, recipe)}

    @app.post("/preview")
    def show() -> Any:
        recipe = form.recipe_of(asked := flask.request.get_json(), first, frames.shape)
        try:
            warm_up = parse_value("warm-up", INDEX, asked["warmUp"])
        except ParameterError as error:
            raise form.BadControlError("warm-up", str(error)) from None
        view = asked["view"]
        wanted = RequestedOutputs.MASKS | VIEWS[view][1] if view in VIEWS else RequestedOutputs.MASKS
        tab, position = str(asked["tab"]), INDEX.parse(asked["index"])
        with preview.at(tab, recipe, wanted, position, warm_up) as (run, index):
            picture, frame = pages.data_url(run.picture(index, view), view == "mask"), frames.get(index)
            assert frame
            place = {"index": index, "count": len(frames.numbers), "number": frame.number, "time": frame.time}
            return place | run.facts(index, view) | {"picture": picture}

    app.register_error_handler(SupersededError, lambda _: ({}, 409))
    app.register_error_handler(form.BadControlError, lambda error: _refusal(*error.args))
    for kind in (BgsegError, LookupError, TypeError, ValueError, AttributeError):
        app.register_error_handler(kind, lambda error: _refusal("method", describe(error)))
    return app


def _refusal(key: str, message: str) -> tuple[dict[str, str], int]:
    return {"key": key, "message": message}, 400


def listen(app: flask.Flask, port: int) -> BaseWSGIServer:
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise BgsegError(
            f"cannot listen on port {port}: {error.strerror}; choose another with --port"
        ) from None
    with listener:
        return make_server(HOST, listener.getsockname()[1], app, threaded=True, fd=listener.fileno())
