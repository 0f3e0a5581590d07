"""Optuna studies. A trial is written once, whole, when its result is in; so a kill at any moment
leaves no trial half-done, and the study alone says what remains."""

import json
import math
import uuid
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import optuna
import sqlalchemy
from optuna import distributions
from optuna.exceptions import ExperimentalWarning, OptunaError
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.exc import SQLAlchemyError

from fairops.data.splits import derive_seed
from fairops.errors import InputError, listing, unknown
from fairops.metrics import metric_named
from fairops.passwords import without_password
from fairops.tracking import connection, schema
from fairops.tracking.faults import reporting
from fairops.tracking.store import tracking_uri
from fairops.tuning.grids import Axes, Range

_ATTRIBUTE = "fairops"
_FAULTS = (OptunaError, SQLAlchemyError)
DECISION = "policy or comparison of groups"
"""The key of the `decision_digest` in a study's subject. A refusal to resume names it."""
TPE_ROUND = 8
"""TPE proposes this many trials at a time, so that they can share a stack."""

optuna.logging.set_verbosity(optuna.logging.WARNING)


@dataclass(frozen=True)
class Record:
    """A finished trial, as a study keeps it."""

    name: str
    fields: dict[str, Any]
    """All that is needed to restore the trial, as plain JSON values, with its `seconds`."""
    values: list[float] | None
    """Its value in each of the study's objectives, or None if it failed."""
    axes: Axes
    params: Mapping[str, Any]
    """Its value on each of the `axes`."""
    barred: Mapping[str, bool]
    """Reasons why it may not win. As constraints, they keep Optuna's own `best_trial` off it."""
    along: Mapping[int, float] = field(default_factory=dict)
    """The objective at each length of training that was tried."""


def _direction(metric: str) -> optuna.study.StudyDirection:
    directions = optuna.study.StudyDirection
    return directions.MAXIMIZE if metric_named(metric).higher_is_better else directions.MINIMIZE


def storage_url(storage: str | None) -> str:
    """Check and return the URL of Optuna's database, without writing anything."""
    if storage is None:
        store = connection.sqlite_path(tracking_uri())
        storage = connection.sqlite_uri((store.parent if store else Path.cwd()) / "optuna.db")
    url = connection.resolved(storage)
    try:
        sqlalchemy.make_url(url).get_dialect()
    except (SQLAlchemyError, ValueError):
        raise InputError(
            "--storage takes a database URL, such as sqlite:///studies.db or "
            f"postgresql://user@host/optuna, not '{without_password(storage)}'."
        ) from None
    connection.check_reachable(url, "Optuna's storage", "Correct --storage, or leave it out.")
    if url == tracking_uri() or _holds_mlflow(url):
        raise InputError(
            f"{without_password(url)} is MLflow's database, and the two cannot share one. "
            "Give --storage a database of its own."
        )
    return url


def _holds_mlflow(url: str) -> bool:
    """Tell whether a database is MLflow's, whose table `alembic_version` Optuna would share."""
    path = connection.sqlite_path(url)
    if path and not path.exists():
        return False
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    return sqlalchemy.inspect(engine).has_table("latest_metrics")


def _open_storage(url: str) -> optuna.storages.RDBStorage:
    path = connection.sqlite_path(url)
    # Searches that share a file take turns at writing.
    options = {"connect_args": {"timeout": 60}} if path else {"pool_pre_ping": True}
    try:
        with connection.lock(url, "create"):
            if path and not path.exists():
                with connection.new_sqlite_file(path) as draft:
                    optuna.storages.RDBStorage(draft).engine.dispose()
            return optuna.storages.RDBStorage(url, options)
    except (SQLAlchemyError, OptunaError, ImportError, RuntimeError, OSError) as error:
        raise InputError(
            f"Cannot use Optuna's storage at {without_password(url)}: {connection.cause_of(error)}"
        ) from None


def with_nulls(metrics: Mapping[str, float]) -> dict[str, float | None]:
    """Replace NaN, which the JSON of a record cannot hold, by None. `with_nans` undoes it."""
    return {key: None if math.isnan(value) else value for key, value in metrics.items()}


def with_nans(metrics: Mapping[str, float | None]) -> dict[str, float]:
    return {key: math.nan if value is None else value for key, value in metrics.items()}


def _plain(value: Any) -> Any:
    """Turn a list or mapping into text, since Optuna's choices must be scalars."""
    return json.dumps(value) if isinstance(value, list | dict) else value


def _distributions(axes: Axes) -> dict[str, distributions.BaseDistribution]:
    def of(axis: list[Any] | Range) -> distributions.BaseDistribution:
        if not isinstance(axis, Range):
            return distributions.CategoricalDistribution([_plain(value) for value in axis])
        if isinstance(axis.low, int):
            return distributions.IntDistribution(axis.low, int(axis.high), log=axis.log)
        return distributions.FloatDistribution(axis.low, axis.high, log=axis.log)

    return {name: of(axis) for name, axis in axes.items()}


def _frozen(record: Record) -> FrozenTrial:
    """Make Optuna's trial of a record, whose `seconds` become the trial's duration."""
    fields = dict(record.fields)
    duration = timedelta(seconds=fields.pop("seconds"))
    trial = optuna.trial.create_trial(
        state=TrialState.COMPLETE if record.values else TrialState.FAIL,
        values=record.values,
        params={name: _plain(record.params[name]) for name in record.axes},
        distributions=_distributions(record.axes),
        user_attrs={"name": record.name, _ATTRIBUTE: fields},
        intermediate_values=dict(record.along),
        constraints={reason: float(applies) for reason, applies in record.barred.items()},
    )
    trial.datetime_complete = datetime.now()
    trial.datetime_start = trial.datetime_complete - duration
    return trial


def propose(
    axes: Axes, earlier: Sequence[Record], count: int, seed: int, metric: str
) -> list[dict[str, Any]]:
    """Draw TPE's next cells. The seed and the `earlier` rounds alone decide them."""
    sampler = optuna.samplers.TPESampler(
        seed=derive_seed(seed, len(earlier)), n_startup_trials=TPE_ROUND, constant_liar=True
    )
    scratch = optuna.create_study(direction=_direction(metric), sampler=sampler)
    scratch.add_trials(map(_frozen, earlier))
    drawn = [scratch.ask(_distributions(axes)).params for _ in range(count)]
    values = {
        name: {_plain(value): value for value in axis}
        for name, axis in axes.items()
        if not isinstance(axis, Range)
    }
    return [{k: values[k][v] if k in values else v for k, v in cell.items()} for cell in drawn]


@dataclass(frozen=True)
class Study:
    study: optuna.Study
    url: str = field(repr=False)

    @classmethod
    @reporting(*_FAULTS)
    def start(
        cls,
        url: str,
        name: str,
        subject: dict[str, Any],
        notes: dict[str, Any],
        others: Sequence[str],
    ) -> "Study":
        """Create the study, or open it if it is about the same `subject`. The caller locks it.

        `notes` are kept with a new study. `others` are its objectives beside the subject's metric.
        """
        metrics = [subject["metric"], *others]
        directions = list(map(_direction, metrics))
        found = optuna.create_study(
            storage=_open_storage(url), study_name=name, directions=directions, load_if_exists=True
        )
        is_new = not found.user_attrs and not found.trials
        if is_new and found.directions == directions:
            if others:
                with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
                    found.set_metric_names(metrics)
            own = {"schema": schema.VERSION, "id": uuid.uuid4().hex, "subject": subject, **notes}
            found.set_user_attr(_ATTRIBUTE, own)
        study = cls(found, url)
        stored = study.about["subject"]
        differing = [key for key in subject | stored if stored.get(key) != subject.get(key)]
        if differing:
            raise InputError(
                f"The study '{name}' differs from this search in its {listing(differing)}. "
                "Repeat its own options to resume it, or choose another --study name."
            )
        return study

    @classmethod
    @reporting(*_FAULTS)
    def load(cls, url: str, name: str) -> "Study":
        path = connection.sqlite_path(url)
        if path and not path.exists():
            raise InputError(
                f"There is no study '{name}': {path} does not exist. Run `fairops search` first."
            )
        storage = _open_storage(url)
        if name not in (names := optuna.get_all_study_names(storage)):
            raise unknown("study", name, names)
        return cls(optuna.load_study(study_name=name, storage=storage), url)

    @property
    def name(self) -> str:
        return self.study.study_name

    @property
    def about(self) -> dict[str, Any]:
        """The study's `id`, its `subject` and the notes that were left on it."""
        about = self.study.user_attrs.get(_ATTRIBUTE)
        if about is None:
            raise InputError(
                f"The study '{self.name}' was not made by fairops. Choose another name."
            )
        schema.check_version(f"The study '{self.name}'", about["schema"])
        return dict(about)

    @reporting(*_FAULTS)
    def note(self, **facts: Any) -> None:
        self.study.set_user_attr(_ATTRIBUTE, self.about | facts)

    @reporting(*_FAULTS)
    def finished(self) -> list[dict[str, Any]]:
        """Return the `fields` of every record that was added."""
        return [
            trial.user_attrs[_ATTRIBUTE]
            | {"seconds": (trial.duration or timedelta()).total_seconds()}
            for trial in self.study.get_trials(deepcopy=False)
            if trial.user_attrs.get(_ATTRIBUTE)
        ]

    @reporting(*_FAULTS)
    def add(self, record: Record) -> None:
        self.study.add_trial(_frozen(record))
