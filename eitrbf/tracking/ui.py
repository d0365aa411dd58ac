"""A lean MLflow UI on loopback, which opens on the runs as `views.py` lays them out."""

import json
import logging
import os
import socket
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from eitrbf.errors import InputError
from eitrbf.tracking.layout import ARTIFACTS
from eitrbf.tracking.store import Store
from eitrbf.tracking.views import Views

_HOST = "127.0.0.1"
_ASSISTANT = "/mlflow/assistant"  # Its routes start other programs and call on outside services.
# The UI keeps a view only in the browser's storage, so ours is put there. The user's changes to it last until
# ours changes.
_HEAD = """<head><style>[data-assistant-ui] { display: none !important }</style><script>
const [experiment, view] = SETTINGS;
const key = `MLflowLocalStorage-1.1-ExperimentPage-["${experiment}"]-ReactComponentState`;
if (localStorage[`eitrbf-${experiment}`] !== view) localStorage[`eitrbf-${experiment}`] = localStorage[key] = view;
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] = "true";
localStorage["mlflow.assistant.panelOpen_v1"] = "false";
localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
if (!location.hash) location.hash = `/experiments/${experiment}/runs`;
</script>"""


def listen(port: int) -> tuple[socket.socket, str]:
    """A socket on loopback, and its address."""
    try:
        listener = socket.create_server((_HOST, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot use port {port}: {error}. Choose another with --port") from error
    return listener, f"http://{_HOST}:{listener.getsockname()[1]}"


def serve(store: Store, views: Views, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    """Serve MLflow's own app from this process until it is interrupted. `mlflow server` would start 16."""
    # With no PATH, the server cannot call on Docker or any other program.
    os.environ.update(PATH="", MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false")
    # The UI asks for features that a local store lacks, and the server would log each as an error.
    logging.getLogger("mlflow").setLevel(logging.CRITICAL)
    warnings.simplefilter("ignore")

    import uvicorn
    from mlflow.server import constants

    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = store.uri
    os.environ[constants.REGISTRY_STORE_URI_ENV_VAR] = store.uri
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = (store.runs_dir / ARTIFACTS).as_uri()
    config = uvicorn.Config(_app(views), log_level="warning", timeout_graceful_shutdown=2)
    config.load()
    on_ready()
    uvicorn.Server(config).run([listener])


def _app(views: Views) -> Callable:
    """MLflow's, with our first page and without the Assistant."""
    import mlflow.server
    from mlflow.server.fastapi_app import app
    from starlette.responses import HTMLResponse, JSONResponse

    index = Path(mlflow.server.__file__).parent / mlflow.server.REL_STATIC_DIR / "index.html"
    settings = json.dumps([views.experiment, json.dumps(views.state)]).replace("<", r"\u003c")
    page = index.read_text(encoding="utf-8").replace("<head>", _HEAD.replace("SETTINGS", settings), 1)
    # The browser itself then refuses anything from another host.
    only_here = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"

    async def route(scope: dict[str, Any], receive: Callable, send: Callable) -> None:
        path = scope.get("path", "")
        if scope["type"] == "http" and path == "/":
            await HTMLResponse(page, headers={"Content-Security-Policy": only_here})(scope, receive, send)
        elif scope["type"] == "http" and _ASSISTANT in path:
            await JSONResponse({"detail": "eitrbf ui has no Assistant"}, 404)(scope, receive, send)
        else:
            await app(scope, receive, send)

    return route
