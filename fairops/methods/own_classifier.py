import difflib
import io
import json
import pickle
import re
from dataclasses import replace
from functools import cache
from importlib import metadata
from types import FunctionType
from typing import Annotated, Any, Literal, Self

import joblib
import numpy as np
from pydantic import Field, PlainSerializer, field_validator, model_validator

from fairops.data.constraints import Constraints, Kind
from fairops.data.problem import Problem
from fairops.errors import InputError, warn
from fairops.methods import notices
from fairops.methods._own import abilities, adapting, constraining
from fairops.methods._own.building import build, imported, with_class_keys
from fairops.methods.base import EVERY_TARGET, Failure, Fit, Method, Outcome
from fairops.metrics import TargetKind
from fairops.model.fitted import FittedModel
from fairops.model.pickled import Pickled, features, sensitive_features
from fairops.own_warnings import speaking

# It reads every installed package's metadata, which takes longer than most fits.
_distributions = cache(metadata.packages_distributions)
_ALWAYS_THERE = {"numpy", "pandas", "pyarrow", "scipy"}


def as_json(value: Any) -> Any:
    """Make settings fit for JSON. Objects, which only Python can give, are shown as they print."""
    return json.loads(json.dumps(value, default=repr))


class OwnClassifier(Method):
    """Your own scikit-learn classifier, regressor or pipeline."""

    name = "sklearn"
    targets = EVERY_TARGET
    needs_groups = False
    takes_weights = overfits = True

    classifier: Annotated[Any, PlainSerializer(as_json)] = Field(
        "sklearn.linear_model.LogisticRegression",
        description="The import path of its class, or of an instance.",
    )
    params: Annotated[dict[str, Any], PlainSerializer(as_json)] = Field(
        {}, description="Its parameters."
    )
    inputs: Literal["one-hot", "raw"] | None = Field(
        None,
        description="Scaled one-hot rows, or the raw named columns; by default raw only for a "
        "pipeline with a ColumnTransformer.",
    )

    @field_validator("params")
    @classmethod
    def _whole_number_keys(cls, params: dict[str, Any]) -> dict[str, Any]:
        """Turn class keys back into numbers, so that stored settings equal the given ones."""
        return {
            name: with_class_keys(value) if isinstance(value, dict) else value
            for name, value in params.items()
        }

    def __hash__(self) -> int:
        return hash(json.dumps(self.settings(), sort_keys=True))

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        from sklearn.base import is_classifier

        built = self.built()
        decides = is_classifier(built) or abilities.route(built, abilities.GROUPS)
        if not (abilities.is_regressor(built) or (decides and abilities.scoring_method(built))):
            raise ValueError(f"'{self.title}' is no regressor, nor a classifier that gives scores.")
        if hasattr(built, "_parameter_constraints"):
            built._validate_params()
        return self

    def built(self) -> Any:
        return build(self.classifier, self.params)

    @property
    def title(self) -> str:
        given = self.classifier
        return given if isinstance(given, str) else getattr(given, "__name__", type(given).__name__)

    @property
    def short_name(self) -> str:
        is_default = self.classifier == type(self).model_fields["classifier"].default
        return self.name if is_default else re.split("[.:]", self.title)[-1]

    def setting(self, name: str) -> Any:
        settings = self.settings()
        return settings["params"].get(name, settings.get(name))

    def code_marks(self) -> list[str]:
        found = imported(self.classifier) if isinstance(self.classifier, str) else self.classifier
        if isinstance(found, type):
            return []
        return [joblib.hash(self.built())]

    def marks_on(self, problem: Problem) -> list[str]:
        built, marks = self.built(), super().marks_on(problem)
        is_xgboost = any(abilities.comes_from(part, "xgboost") for part in abilities.parts(built))
        if is_xgboost and self.reads_raw(built) and adapting.has_foreign_categories(problem):
            marks.append("plain categories")
        if adapting.refers_to_columns(built) and adapting.moves_columns(
            built, problem, self.reads_raw(built)
        ):
            marks.append("settings follow columns")
        return marks

    def reads_raw(self, built: Any) -> bool:
        return self.inputs == "raw" or (not self.inputs and abilities.picks_columns(built))

    def predicts(self, kind: TargetKind) -> bool:
        return abilities.is_regressor(self.built()) == (kind == "amounts")

    def honours_weights(self) -> bool:
        return bool(abilities.route(self.built(), "sample_weight"))

    def learns_from_groups(self) -> bool:
        return bool(abilities.route(self.built(), abilities.GROUPS))

    def kept_kinds(self, problem: Problem) -> tuple[Kind, ...]:
        return constraining.kept_kinds(self.built())

    def constraint_obstacle(self, problem: Problem) -> str | None:
        if obstacle := super().constraint_obstacle(problem):
            return obstacle
        try:
            adapting.adapted(built := self.built(), problem, self.reads_raw(built))
        except constraining.Unkept as why:
            return f"{self.title} {why}"
        except Exception:  # Its settings or steps are at fault, as `check` or `fit_one` reports.
            return None
        return None

    def own_constraints(self, problem: Problem) -> Constraints:
        return adapting.own_constraints(built := self.built(), problem, self.reads_raw(built))

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if re.match("__main__[.:]", self.title):
            warn(notices.classifier_in_script(self.title))
        known = abilities.named_parameters(self.built()) | {"inputs"}
        for name in sorted(self.params.keys() - known):
            for near in difflib.get_close_matches(name, known, n=1, cutoff=0.85):
                warn(notices.misspelt_parameter(self.title, name, near))
        if adapting.refers_to_columns(built := self.built()):
            try:
                adapting.adapted(built, problem, self.reads_raw(built))
            except InputError:
                raise
            except Exception:  # The user's own steps failed, which `fit_one` reports.
                return

    def fit_one(self, problem: Problem) -> Outcome:
        built = self.built()
        columns = [column.name for column in problem.inputs] if self.reads_raw(built) else None
        try:
            with speaking(self.short_name):
                ready = adapting.adapted(built, problem, columns is not None)
                _fit(ready, problem)
                model = FittedModel(problem.encoder, _predictor(ready, problem))
                model.predictor.score(problem.encoder.encode(problem.table.head(2)))
                if breach := constraining.breach(model, problem):
                    return Failure(f"{self.title} was given the constraints, and yet {breach}.")
        except MemoryError:
            raise
        except Exception as error:  # It is the user's code, and the other models should finish.
            given = f"the columns {', '.join(columns)}" if columns else "one-hot rows"
            said = " ".join(str(error).split()).rstrip(". ")
            return Failure(
                f"{self.title} raised {type(error).__name__}: {said}. It was "
                f"given {given} (the setting `inputs`), and no validation set."
            )
        return Fit(model)


def tamed(classifier: Any, seed: int) -> Any:
    """Seed an unfitted classifier, and keep it quiet and within its share of the cores."""
    unseeded = [
        key
        for key, value in classifier.get_params().items()
        if key.rpartition("__")[2] == "random_state" and value is None
    ]
    classifier.set_params(**dict.fromkeys(unseeded, seed))
    for part in abilities.parts(classifier):
        if abilities.comes_from(part, "lightgbm"):
            # By default it takes every core in each worker, and prints a line for most trees.
            own = part.get_params()
            quiet = {} if {"verbose", "verbosity"} & {*own} else {"verbose": -1}
            part.set_params(n_jobs=own["n_jobs"] or 0, **quiet)  # At 0 it obeys OpenMP's limit.
    return classifier


def _fit(ready: adapting.Adapted, problem: Problem) -> None:
    from sklearn import config_context

    classifier = tamed(ready.classifier, problem.seed)
    facts: dict[str, Any] = {}
    if problem.weights is not None:
        facts[str(abilities.route(classifier, "sample_weight"))] = problem.unit_weights
    if key := abilities.route(classifier, abilities.GROUPS):
        facts[key] = sensitive_features(problem.groups.keys, problem.evened.codes)
    with config_context(enable_metadata_routing=False):  # or pipelines would refuse those keys
        classifier.fit(
            features(problem.encoded, ready.columns, ready.form), problem.labels, **facts
        )


def _predictor(ready: adapting.Adapted, problem: Problem) -> Pickled:
    classifier = ready.classifier
    predictor = Pickled(*_pickled(classifier), ready.columns, form=ready.form or None)
    scoring, keys = str(abilities.scoring_method(classifier)), problem.groups.keys
    if abilities.takes(getattr(classifier, scoring), abilities.GROUPS):
        groups = [list(keys.columns), *keys.to_numpy().tolist()]
        if ((hosts := problem.groups.stand_ins()) != np.arange(len(keys))).any():
            predictor = replace(predictor, stand_ins=hosts.tolist())
        return replace(predictor, scoring=scoring, protected=list(problem.protected), groups=groups)
    is_plain = scoring in ("predict_proba", "decision_function")
    return predictor if is_plain else replace(predictor, scoring=scoring)


def _pickled(classifier: Any) -> tuple[np.ndarray, list[str]]:
    """Return the pickle, and the packages that it takes to load."""
    modules = {"sklearn"}

    class Noting(pickle.Pickler):
        def reducer_override(self, given: Any) -> Any:
            if isinstance(given, type | FunctionType):
                modules.add(given.__module__.partition(".")[0])
            return NotImplemented

    Noting(payload := io.BytesIO()).dump(classifier)
    # A stranger's package has our name on PyPI, so it must never be required.
    others = modules - _ALWAYS_THERE - {"fairops"}
    names = {name for module in others for name in _distributions().get(module, [])}
    requirements = [f"{name}=={metadata.version(name)}" for name in sorted(names)]
    return np.frombuffer(payload.getvalue(), np.uint8), requirements
