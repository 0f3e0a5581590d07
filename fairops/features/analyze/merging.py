"""From stored benchmarks to results, one for each dataset. Only the same splits are paired."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from fairops.data.protocols import protocol_named
from fairops.errors import InputError
from fairops.features.analyze.fold_results import Fold, FoldResults
from fairops.features.analyze.significance import without_rows
from fairops.features.benchmark import Leaderboard
from fairops.metrics import Target
from fairops.render.metric_layout import shown_keys
from fairops.stats.counted import Counted
from fairops.tracking import schema
from fairops.tracking.reading import StoredBenchmark, StoredModel, comparison_of, policy_of


def by_dataset(benchmarks: Sequence[StoredBenchmark]) -> list[list[StoredBenchmark]]:
    """Batch the benchmarks by dataset, and refuse a batch whose data or splits differ."""
    batches: dict[str, list[StoredBenchmark]] = {}
    for benchmark in benchmarks:
        batch = batches.setdefault(benchmark.dataset, [])
        if batch and (difference := _difference(batch[0], benchmark)):
            raise InputError(
                f"Benchmarks {batch[0].run_id} and {benchmark.run_id} of '{benchmark.dataset}' "
                f"cannot be paired: {difference}. Analyse them one at a time, or run both on the "
                "same data with the same --protocol and --seed, and the same policy."
            )
        batch.append(benchmark)
    return list(map(_with_one_direction, batches.values()))


def _with_one_direction(batch: list[StoredBenchmark]) -> list[StoredBenchmark]:
    """A favorable class that one benchmark states holds for all. An assumed one does not spread."""
    policies = [policy_of(benchmark.config) for benchmark in batch]
    if len({own.direction for own in policies}) == 1:
        return batch
    policy = asdict(max(policies, key=lambda own: (own.is_stated, not own.has_direction)))
    configs = [benchmark.config | {"policy": policy} for benchmark in batch]
    return [
        replace(one, config=config, models=[replace(m, config=config) for m in one.models])
        for one, config in zip(batch, configs, strict=True)
    ]


def _difference(first: StoredBenchmark, second: StoredBenchmark) -> str | None:
    def settings(*keys: str) -> str:
        return "; ".join(
            f"{key} {first.config[key]} against {second.config[key]}"
            for key in keys
            if first.config[key] != second.config[key]
        )

    if first.tags[schema.DATA_DIGEST] != second.tags[schema.DATA_DIGEST]:
        cause = settings("rows", "label", "classes", "groups") or "other cells or preparation"
        return f"their data differ ({cause})"
    policies = [policy_of(benchmark.config) for benchmark in (first, second)]
    if str(policies[0]) != str(policies[1]):
        return f"their policies differ ({policies[0]} against {policies[1]})"
    if policies[0] != policies[1] or comparison_of(first.config) != comparison_of(second.config):
        return "they differ in --favorable, --reference, --min-group or --separately"
    digests = {benchmark.tags[schema.SPLITS_DIGEST] for benchmark in (first, second)}
    if first.protocol != second.protocol or len(digests) > 1:
        return f"their splits differ ({settings('protocol', 'seed') or 'other rows in the folds'})"
    return None


def merge(benchmarks: Sequence[StoredBenchmark]) -> FoldResults:
    """Join the models of one batch of `by_dataset`, in the order of their leaderboard."""
    first, copies = benchmarks[0], _distinct_models(benchmarks)
    models = {name: same[0] for name, same in copies.items()}
    if len(models) < 2:
        found = f"only one finished model, {next(iter(models))}" if models else "no finished model"
        raise InputError(
            f"Benchmark {first.run_id} has {found}, so there is nothing to compare. "
            "Benchmark more models, or add the id of a benchmark on the same splits."
        )
    board = Leaderboard.stored(models, first.config).in_order().table
    models = {name: models[name] for name in board.index}
    described = pd.DataFrame([_describe(copies[name]) for name in models], board.index)
    protocol = protocol_named(first.protocol)
    folds: list[Fold] | list[Counted]
    if all(model.has_rows for model in models.values()):
        folds = _folds(list(models.values()), first)
    else:
        by_fold = zip(*(model.counted() for model in models.values()), strict=True)
        folds, protocol = list(map(Counted.side_by_side, by_fold)), without_rows(protocol)
    histories = [model.folds().reindex(range(len(folds))) for model in models.values()]
    keys = shown_keys(first.config["groups"], policy_of(first.config))
    return FoldResults(
        dataset=first.dataset,
        protocol=protocol,
        models=board[["method", "collapsed", "off_share", "reads_groups"]].join(described),
        values={key: _values(key, histories, folds) for key in keys},
        folds=folds,
        curves={name: model.curves() for name, model in models.items()},
        configs={benchmark.run_id: benchmark.config for benchmark in benchmarks},
        digests={
            "data": first.tags[schema.DATA_DIGEST],
            "splits": first.tags[schema.SPLITS_DIGEST],
        },
    )


def _values(key: str, histories: list[pd.DataFrame], folds: Sequence[Fold | Counted]) -> np.ndarray:
    """Return a metric's logged values, or measure it on the predictions if it is newer."""
    if all(key in history for history in histories):
        return np.stack([history[key] for history in histories])
    return np.stack([fold.value(key) for fold in folds], -1)


def _distinct_models(benchmarks: Sequence[StoredBenchmark]) -> dict[str, list[StoredModel]]:
    """The same work counts once; different models of one name get their benchmark's id."""
    distinct: dict[tuple[str, str], tuple[list[StoredModel], str]] = {}
    for benchmark in benchmarks:
        for model in benchmark.models:
            constant = model.tags[schema.METHOD] == "constant"
            work = "constant" if constant else model.tags.get(schema.KEY, model.run_id)
            distinct.setdefault((model.name, work), ([], benchmark.run_id))[0].append(model)
    uses = Counter(name for name, _ in distinct)
    return {
        name if uses[name] == 1 else f"{name}@{run_id[:8]}": same
        for (name, _), (same, run_id) in distinct.items()
    }


def _describe(same: list[StoredModel]) -> dict[str, object]:
    """Suites may flag the same work differently; a flag from any of them holds."""
    model = same[0]
    return {
        "optimistic": any(copy.flag(schema.OPTIMISTIC) for copy in same),
        "baseline": any(copy.flag(schema.BASELINE) for copy in same),
        "family": model.tags.get(schema.FAMILY, ""),
        "fairness_weight": float(model.tags.get(schema.FAIRNESS_WEIGHT, "nan")),
        "run_id": model.run_id,
    }


def _folds(models: list[StoredModel], benchmark: StoredBenchmark) -> list[Fold]:
    reference = models[0].predictions(groups=False)
    target = Target.from_config(benchmark.config, policy_of(benchmark.config))
    scores, predictions = [], []
    for model in models:
        table = reference if model is models[0] else model.predictions(groups=False)
        if not all(np.array_equal(table[key], reference[key]) for key in ("fold", "row", "label")):
            raise InputError(
                f"{model.name} (run {model.run_id}) and {models[0].name} (run {models[0].run_id}) "
                "were scored on different rows, so they cannot be paired. "
                "Run the benchmark again with --fresh."
            )
        scores.append(table["score"].to_numpy())
        predictions.append(target.cast(table["prediction"]))
    quantiles, folds = [model.train_quantiles() for model in models], []
    for index, shared in enumerate(models[0].tested()):
        rows = np.flatnonzero(reference["fold"].to_numpy() == index)
        own = {
            "scores": np.stack([model[rows] for model in scores]),
            "decisions": np.stack([model[rows] for model in predictions]),
            "train_quantiles": np.stack([model[index] for model in quantiles]),
            "train_rows": benchmark.config["folds"][index]["train"],
        }
        folds.append(Fold(**(vars(shared) | own)))
    return folds
