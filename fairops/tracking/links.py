"""Links between pages of the MLflow UI. They are relative, so they work at any address."""

from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import quote

from mlflow.entities import Run

from fairops.tracking import markdown, schema
from fairops.tracking.connection import lock
from fairops.tracking.faults import STORE_FAULTS
from fairops.tracking.store import CLASSIC_VIEW, Store, pages, version_key

ROOM = 750
"""The characters that a version's description keeps free for its links."""
_LEAD = "**See also:** "
_MOST_AUDITS = 2
_VERDICTS = {"true": ", passed", "false": ", failed"}


def run_page(run: Run, artifact: str = "") -> str:
    page = f"#/experiments/{run.info.experiment_id}/runs/{run.info.run_id}"
    return f"{page}{artifact and '/artifacts/'}{artifact}?{CLASSIC_VIEW}"


def version_page(name: str, version: int | str) -> str:
    return f"#/models/{quote(name, safe='')}/versions/{version}?{CLASSIC_VIEW}"


def with_version(description: str, name: str, version: str) -> str:
    """Add a link to a model version after a description's first paragraph."""
    first, _, rest = description.partition("\n\n")
    link = f"{_LEAD}[version {version} of the model]({version_page(name, version)})"
    return markdown.cut("\n\n".join(filter(None, [first, link, rest])))


def refresh_version(store: Store, name: str, version: int | str) -> None:
    """Open a version's description with links to its origin, its report and its audits.

    The rest stays as it is, since a person may have written it.
    """
    with suppress(*STORE_FAULTS), lock(store.uri, "register"):  # The work itself is stored.
        found = store.client.get_model_version(name, str(version))
        text = found.description or ""
        own = text.partition("\n\n")[2] if text.startswith(_LEAD) else text
        links = [*_origin(store, found.tags), *_audits(store, name, str(version))]
        for count in range(len(links), 0, -1):  # As many as there is room for.
            linked = f"{_LEAD}{' · '.join(links[:count])}\n\n{own}"
            if markdown.cut(linked) == linked:
                store.client.update_model_version(name, str(version), linked)
                return


def refresh_versions_of(store: Store, benchmark: str) -> None:
    """Refresh the links of the versions that were promoted from this benchmark."""
    with suppress(*STORE_FAULTS):  # A store need not have a registry.
        promoted = f"tags.`{version_key(schema.BENCHMARK)}` = '{benchmark}'"
        for found in pages(store.client.search_model_versions, promoted):
            refresh_version(store, found.name, found.version)


def _origin(store: Store, tags: dict[str, str]) -> list[str]:
    if search := tags.get(version_key(schema.ALTERNATIVES)):
        run = store.client.get_run(search)
        return [f"[its search]({run_page(run)})", f"[its report]({run_page(run, schema.REPORT)})"]
    if not (benchmark := tags.get(version_key(schema.BENCHMARK))):
        return []
    analyses = store.search(
        f"tags.`{schema.BENCHMARKS}` LIKE '%{benchmark}%' and attributes.status = 'FINISHED'"
    )
    reports = [f"[its report]({run_page(run, schema.REPORT)})" for run in analyses[:1]]
    return [f"[its benchmark]({run_page(store.client.get_run(benchmark))})", *reports]


def _audits(store: Store, name: str, version: str) -> list[str]:
    """Link the newest audits, and the list of all those in the newest one's experiment."""
    alike = f"tags.`{schema.KIND}` = 'audit' and tags.`{schema.MODEL_VERSION}` = '{version}'"
    runs = [run for run in store.search(alike) if run.data.tags.get(schema.MODEL_NAME) == name]
    links = []
    for run in runs[:_MOST_AUDITS]:
        day = datetime.fromtimestamp(run.info.start_time / 1000, UTC).date()
        verdict = _VERDICTS.get(run.data.tags.get(schema.PASSED, ""), "")
        links.append(f"[audit of {day}{verdict}]({run_page(run)})")
    if runs[_MOST_AUDITS:]:
        own = f'tags.`{schema.MODEL_URI}` = "models:/{name}/{version}"'
        page = store.page(runs[0].info.experiment_id)
        links.append(f"[earlier audits]({page}&searchFilter={quote(own, safe='')})")
    return links
