"""The incumbent and the candidates as the trials of a study with two objectives."""

import json
import math
from dataclasses import asdict, replace
from typing import Any

from fairops.features.alternatives.candidates import FAIR, FAMILIES
from fairops.features.alternatives.claims import RATIO, Claim
from fairops.features.alternatives.ranking import Tried
from fairops.features.alternatives.searching import Search
from fairops.io.writing import json_text
from fairops.render.text import markdown_text
from fairops.tracking import schema
from fairops.tracking.benchmarks import Child
from fairops.tuning.grids import Range
from fairops.tuning.studies import Record, with_nans


class RecordedSearch(Search):
    """A search with all that the loop over trials needs to store it."""

    def record(self, number: int, result: Tried, seconds: float) -> Record:
        tried = replace(result, seconds=result.seconds or seconds)
        values = [tried.metrics.get(key, math.nan) for key in (self.terms.metric, RATIO)]
        axes: dict[str, Any] = {"family": list(FAMILIES)}
        if tried.family == FAIR:
            axes["goal"] = Range(low=0.0, high=1.0)
        return Record(
            tried.name,
            json.loads(json_text(asdict(tried))),
            values if all(map(math.isfinite, values)) else None,
            axes,
            tried.settings | {"family": tried.family},
            barred={"excluded": bool(tried.excluded)},
        )

    def restore(self, fields: dict[str, Any]) -> tuple[int, Tried]:
        own: dict[str, Any] = {
            "without": tuple(fields["without"]),
            "metrics": with_nans(fields["metrics"]),
            "claims": tuple(_claim(*values) for values in fields["claims"]),
        }
        return fields["number"], Tried(**fields | own)

    def child(self, trial: Tried) -> Child:
        tags = {schema.CANDIDATE_FAMILY: trial.family}
        tags |= {schema.METHOD: trial.settings["method"]} if trial.settings else {}
        metrics = dict(trial.metrics)
        collapsed = {"collapsed": metrics.pop("collapsed", 0)}
        return Child(
            "trial",
            trial.name[:200],
            str(trial.number),
            {**trial.settings, "without": trial.without or None},
            tags,
            [collapsed],
            failure=None if metrics else trial.excluded,
            pooled=metrics,
            columns=self.training.groups.columns,
            description=markdown_text(trial.excluded or ""),
            seconds=trial.seconds,
        )


def _claim(*values: Any) -> Claim:
    figures = (math.nan if figure is None else figure for figure in values[2:6])
    return Claim._make([*values[:2], *figures, *values[6:]])
