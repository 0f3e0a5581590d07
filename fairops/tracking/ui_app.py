"""MLflow's own server, for `fairops ui`, with other defaults for a browser's first visit.

The UI keeps its view in the browser and ignores an experiment's kind. Its default, for GenAI, opens
an experiment on a page that shows no runs.
"""

import json

from flask import Response, request
from mlflow.server import app as flask_app
from mlflow.server.fastapi_app import create_fastapi_app

_DEFAULTS = {
    "mlflow.workflowType_v1": json.dumps("machine_learning"),
    "mlflow.assistant.fab.autoOpenedOnFirstLoad_v1": "true",  # It would take a quarter of the page.
}
_SCRIPT = (
    f"<script>for (const [key, value] of Object.entries({json.dumps(_DEFAULTS)})) "
    "localStorage[key] ??= value</script>"
)


@flask_app.before_request
def _never_from_cache() -> None:
    """Keep a browser from reusing the page that plain MLflow once served at this address."""
    if request.path == "/":
        request.environ.pop("HTTP_IF_NONE_MATCH", None)
        request.environ.pop("HTTP_IF_MODIFIED_SINCE", None)


@flask_app.after_request
def _with_defaults(response: Response) -> Response:
    if request.path == "/" and response.status_code == 200:
        response.direct_passthrough = False
        response.set_data(response.get_data(as_text=True).replace("<head>", f"<head>{_SCRIPT}", 1))
    return response


app = create_fastapi_app(flask_app)
