"""A search for alternatives as a study with two objectives, mirrored in MLflow."""

import json
import math
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.trial import TrialState

from fairops.features.alternatives.candidates import FAIR, FAMILIES
from fairops.features.alternatives.claims import RATIO, Claim
from fairops.features.alternatives.searching import Search
from fairops.features.alternatives.sequence import Tried
from fairops.io.writing import json_text
from fairops.render.text import markdown_text
from fairops.running.progress import note, progress_bar
from fairops.tracking import schema
from fairops.tracking.benchmarks import Child, log_child
from fairops.tracking.parents import Parent
from fairops.tuning.studies import ATTRIBUTE, Study

_DISTRIBUTIONS: dict[str, BaseDistribution] = {
    "family": CategoricalDistribution(FAMILIES),
    "goal": FloatDistribution(0, 1),
}


def _number(value: float | None) -> float:
    return math.nan if value is None else value


def _restored(stored: dict[str, Any]) -> Tried:
    """JSON has null for what is undefined."""
    metrics = {key: _number(value) for key, value in stored["metrics"].items()}
    claims = (Claim(*one[:2], *map(_number, one[2:6]), *one[6:]) for one in stored["claims"])
    own: dict[str, Any] = {
        "without": tuple(stored["without"]),
        "metrics": metrics,
        "claims": tuple(claims),
    }
    return Tried(**stored | own)


@dataclass
class FrontStudy:
    study: Study
    parent: Parent
    search: Search

    def tried(self) -> dict[int, Tried]:
        return {fields["number"]: _restored(fields) for fields in self.study.finished()}

    def run(self, most: int | None) -> int:
        """Add up to so many trials, and say how many were."""
        earlier = self.tried()
        # The study is the record; an interruption may have left MLflow a trial behind.
        logged = self.parent.logged_keys()
        for one in earlier.values():
            if str(one.number) not in logged:
                self._log(one)
        note("Validating the incumbent, and looking for proxies.")
        total, done = self.search.trials, len(earlier)
        goal = min(total - done, most or total)
        note(f"Training {goal} of {total} trials ({done} finished earlier).")
        with (
            progress_bar(goal, f"{done}/{total} trials") as bar,
            closing(self.search.run(earlier, most)) as finished,
        ):
            for place, one in enumerate(finished, done + 1):
                self._add(one)
                self._log(one)
                bar.advance(1, f"{place}/{total} trials")
        return goal

    def _add(self, tried: Tried) -> None:
        values = [tried.metrics.get(key, math.nan) for key in (self.search.terms.metric, RATIO)]
        is_measured = all(map(math.isfinite, values))
        params: dict[str, Any] = {"family": tried.family}
        params |= {"goal": tried.settings["goal"]} if tried.family == FAIR else {}
        trial = optuna.trial.create_trial(
            state=TrialState.COMPLETE if is_measured else TrialState.FAIL,
            values=values if is_measured else None,
            params=params,
            distributions={name: _DISTRIBUTIONS[name] for name in params},
            user_attrs={"name": tried.name, ATTRIBUTE: json.loads(json_text(asdict(tried)))},
            constraints={"excluded": float(bool(tried.excluded))},
        )
        self.study.add_finished(trial)

    def _log(self, tried: Tried) -> None:
        tags = {schema.STUDY: self.study.study.study_name, schema.CANDIDATE_FAMILY: tried.family}
        tags |= {schema.METHOD: tried.settings["method"]} if tried.settings else {}
        metrics = dict(tried.metrics)
        collapsed = {"collapsed": metrics.pop("collapsed", 0)}
        child = Child(
            "trial",
            tried.name[:200],
            str(tried.number),
            {**tried.settings, "without": tried.without or None},
            tags,
            [collapsed],
            failure=None if metrics else tried.excluded,
            pooled=metrics,
            columns=self.search.training.groups.columns,
            description=markdown_text(tried.excluded or ""),
            seconds=tried.seconds,
        )
        log_child(self.parent, child)
