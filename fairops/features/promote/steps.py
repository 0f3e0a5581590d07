"""`promote`: choose a model of a benchmark, refit it on all rows and register it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fairops.data.loading import Data
from fairops.errors import UnmetError, warn
from fairops.features.benchmark import stored_decision_text
from fairops.features.predict import carrying_codes
from fairops.features.promote import notices
from fairops.features.promote.card import Card
from fairops.features.promote.certified import promote_certified
from fairops.features.promote.refit import Refit, reload
from fairops.features.promote.result import Promotion
from fairops.features.promote.selection import Criteria, select
from fairops.model.fitted import FittedModel
from fairops.render.descriptions import model_markdown
from fairops.render.result import with_notices
from fairops.running.progress import note
from fairops.signals import stopping_cleanly
from fairops.tracking import certificates, reading, registry, schema
from fairops.tracking.store import Store


@stopping_cleanly()
@with_notices
def promote(
    run_id: str | None = None,
    *,
    name: str,
    model: str | None = None,
    maximize: str | None = None,
    minimize: str | None = None,
    require: str | Sequence[str] | None = None,
    unaware: bool = False,
    dataset: str | None = None,
    data: Data | None = None,
    encoding: str | None = None,
    reason_codes: str | Path | None = None,
    share_rows: bool | None = None,
) -> Promotion:
    """Refit a benchmark's model on all rows and register it, with a model card.

    A run of `alternatives` gives its certified model, unchanged. An unmet requirement or a bad
    refit raises `RunError`, and registers nothing.

    Parameters
    ----------
    run_id, dataset : str
        The benchmark or search for alternatives; by default the latest, of `dataset` if given. A
        search counts as the latest only if no option chooses among models.
    name : str
        The registered model that gets a new version.
    model, maximize, minimize : str
        The model, or the metric to choose it by. By default it is the one `analyze` recommends.
    require : str or list of str
        Bounds that the model must meet, such as "impact_ratio>=0.8".
    unaware : bool
        Rule out the models that read a protected column.
    data, encoding : str, Path or DataFrame, str
        The benchmark's table, if it has moved or was a DataFrame, and the file's encoding if the
        run does not record it.
    reason_codes : path
        A YAML file of your codes and sentences, which the model's reasons then have.
    share_rows : bool
        Let a server have a model that holds its training rows.

    Returns
    -------
    Promotion
        The version's `model_uri`, its `metrics` and its `card`.

    Examples
    --------
    >>> fairops.promote(name="lending", require="impact_ratio>=0.8").model_uri
    'models:/lending/1'
    """
    registry.check_name(name)
    criteria = Criteria.of(model, maximize, minimize, require, unaware)
    store = Store.open(create=False, share_rows=share_rows)
    choosing = {"model": model, "maximize": maximize, "minimize": minimize, "require": require}
    given = [key for key, value in choosing.items() if value] + ["data"] * (data is not None)
    with store.writing():
        if (run_id or not given) and (search := certificates.find_search(store, run_id, dataset)):
            if not run_id:
                note(reading.latest_text(store, search))
            return promote_certified(store, search, name, given, dataset, reason_codes)
        benchmark = reading.read_benchmark(store, _find(store, run_id, dataset))
        selection = select(benchmark, criteria)
        tested = selection.model.counted()
    loaded = reload(benchmark, data, encoding)
    for sentence in selection.passed_over:
        note(sentence)
    refit = Refit(benchmark, selection, loaded)
    if unaware and refit.protected_inputs:
        raise UnmetError(
            f"Refitted, {selection.model.name} reads a protected column, so nothing was "
            "registered. Choose another with --model."
        )
    card, policy = Card(name, benchmark, selection, tested, refit), refit.model.policy
    promotion = Promotion.register(
        store,
        _release(card, carrying_codes(refit.model, reason_codes)),
        reason=selection.reason,
        metrics=selection.model.metrics,
        refit_metrics=refit.metrics,
        favorable=loaded.classes[policy.favorable] if policy.has_direction else None,
        groups=benchmark.config["groups"],
        decision=stored_decision_text(benchmark.config),
    )
    for warning in card.warnings:
        warn(warning)
    return promotion


def _find(store: Store, run_id: str | None, dataset: str | None) -> Any:
    if run_id:
        return reading.find_benchmark(store, run_id, dataset)
    run, unfinished = reading.latest_benchmark(store, dataset)
    note(reading.latest_text(store, run))
    for later in unfinished:
        warn(notices.later_benchmark_unfinished(later.run_id, later.reason))
    return run


def _release(card: Card, model: FittedModel) -> registry.Release:
    chosen, refit, data = card.selection.model, card.refit, card.refit.dataset
    tags = {
        schema.DATASET: card.benchmark.dataset,
        schema.DATA_DIGEST: data.digest,
        schema.BENCHMARK: card.benchmark.run_id,
        schema.MODEL: chosen.name,
        schema.MODEL_RUN: chosen.run_id,
        schema.METHOD: refit.method.listed_name,
        schema.POLICY: str(refit.model.policy),
        schema.OPTIMISTIC: chosen.flag(schema.OPTIMISTIC),
        schema.READS_GROUPS: bool(refit.protected_inputs),
        **({schema.BEST_OF: card.selection.best_of} if card.selection.best_of else {}),
    }
    sources = {schema.CROSS_VALIDATED: chosen.metrics, schema.REFIT: refit.metrics}
    metrics = {
        prefix + key: value
        for prefix, measured in sources.items()
        for key, value in schema.stored_metrics(measured, data.intersections.columns).items()
    }
    params = registry.resolved_params(refit.method.spec())
    notes, seconds = {"label": data.target.label}, refit.seconds
    about = (
        f"Refitted on all {len(data.labels):,} rows. The metrics under cv/ are the benchmark's, of "
        "models with these settings; those under refit/ are of its own training rows, and no "
        "estimate. Its registered version has the model card. "
        + schema.column_key(data.intersections.columns)
    )
    origin, about = card.benchmark.run, model_markdown(model, about, *card.warnings)
    return registry.Release(
        card.name, model, card.markdown(), notes, params, metrics, tags, origin, about, seconds
    )
