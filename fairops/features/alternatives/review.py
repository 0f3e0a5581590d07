"""All that a finished search for alternatives found, for its document, its card and its JSON."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from fairops.data.constraints import Constraints
from fairops.data.dataset import Dataset
from fairops.features.alternatives.changes import score_tells_group, widest_pairs
from fairops.features.alternatives.claims import RATIO, Terms
from fairops.features.alternatives.incumbent import Scores
from fairops.features.alternatives.ranking import Tried
from fairops.features.alternatives.traits import trait_ratios
from fairops.features.alternatives.verdict import Tested, Verdict
from fairops.features.audit import Audit
from fairops.features.explain import Gap
from fairops.metrics import WEIGHTED, Predictions
from fairops.model.fitted import FittedModel
from fairops.tracking.certificates import Look


class Reach(NamedTuple):
    """The fairest candidate in validation, and what it costs against the incumbent."""

    name: str
    impact_ratio: float
    utility_change: float
    errors_added_per_1000: float


@dataclass(frozen=True, eq=False)
class Review:
    dataset: Dataset
    verdict: Verdict
    incumbent: Tried
    given: Scores | None
    """The incumbent, unless it was fitted here as a learner."""
    agreement: float | None
    """The share of the reserved rows that the stand-in for given scores decides alike."""
    share: float
    """The share of the rows that the candidates were cut to select."""
    model: FittedModel | None
    """The certified model, if there is one."""
    constraints: Constraints
    """What every candidate keeps."""
    proxies: pd.DataFrame
    gaps: tuple[dict[str, Gap], dict[str, Gap]]
    """By protected column: the incumbent's, and those of the candidate that is shown."""
    audit: Audit
    """The incumbent's audit on the reserved rows."""
    other_looks: list[Look]
    """The other searches that have read reserved rows of this table."""
    is_tuned: bool
    """Whether fair boosting's defaults were chosen on rows of this dataset."""
    command: str
    origin: dict[str, str]
    """The run, the study, the digests and the versions."""

    @property
    def terms(self) -> Terms:
        return self.verdict.ranking.terms

    @property
    def looks(self) -> int:
        return len(self.other_looks) + 1

    @property
    def rows(self) -> int:
        return len(self.dataset.labels)

    @property
    def reserved_rows(self) -> int:
        return len(self.verdict.incumbent.labels)

    @property
    def searched_rows(self) -> int:
        return self.rows - self.reserved_rows

    @property
    def compared_metrics(self) -> list[str]:
        columns = self.dataset.intersections.columns
        keys = [RATIO, *(f"{RATIO}[{column}]" for column in columns if columns[1:])]
        keys += [self.terms.metric, "selection_rate", *(n.metric for n in self.terms.requirements)]
        keys += ["cost"] * bool(self.verdict.incumbent.policy.cost)
        keys += ["auc", "accuracy", "precision", "recall", "disp_eq_opp", "disp_eq_odds"]
        keys += ["brier", "calibration_gap"]
        return list(dict.fromkeys(keys))

    @property
    def failed(self) -> dict[str, str]:
        candidates = self.verdict.ranking.candidates
        return {one.name: one.excluded or "" for one in candidates if not one.metrics}

    def errors_added(self, tried: Tried) -> float:
        """Count the wrong decisions in 1,000 that a candidate adds, in validation."""
        return 1000 * (self.incumbent.metrics["accuracy"] - tried.metrics["accuracy"])

    @property
    def reach(self) -> Reach | None:
        if not (able := self.verdict.ranking.eligible):
            return None
        one, key = max(able, key=lambda one: one.metrics[RATIO]), self.terms.metric
        change = one.metrics[key] - self.incumbent.metrics[key]
        return Reach(one.name, one.metrics[RATIO], change, self.errors_added(one))

    def _of_both(
        self, measure: Callable[[Predictions], dict[str, float]]
    ) -> dict[str, dict[str, float]]:
        """Measure the incumbent and the shown candidate on the reserved rows."""
        if not self.verdict.shown:
            return {}
        before, after = measure(self.verdict.incumbent), measure(self.verdict.shown.rows)
        return {name: {"incumbent": before[name], "candidate": after[name]} for name in before}

    @cached_property
    def other_traits(self) -> dict[str, dict[str, float]]:
        """The impact ratios by each input that looks like another protected trait."""
        return self._of_both(lambda rows: trait_ratios(rows, self.verdict.traits))

    @cached_property
    def score_tells_group(self) -> dict[str, dict[str, float]]:
        pairs = widest_pairs(self.verdict.incumbent)
        return self._of_both(lambda rows: score_tells_group(rows, pairs))

    def to_dict(self) -> dict[str, Any]:
        """Return the entries of the certificate that do not depend on its wording."""
        verdict, chosen, data = self.verdict, self.verdict.chosen, self.dataset
        return {
            "certified": bool(chosen),
            "outcome": verdict.outcome,
            "incumbent": _model_record(self.incumbent, verdict.incumbent),
            "chosen": chosen and _model_record(chosen.tried, chosen.rows),
            "tests": list(map(_test_record, verdict.tested)),
            "terms": asdict(self.terms) | {"requirements": list(map(str, self.terms.requirements))},
            "front": self.reach._asdict() if self.reach else {},
            "constraints": self.constraints.to_json(),
            "other_traits": self.other_traits,
            "score_tells_group": self.score_tells_group,
            "failed": self.failed,
            "rows": self.rows,
            "reserved_rows": self.reserved_rows,
            "rows_needed": verdict.rows_needed(self.rows),
            "looks": self.looks,
            "label": str(data.labels.name),
            "favorable": data.classes[data.favorable],
            "direction": data.direction,
            "groups": data.intersections.columns,
            "command": self.command,
            "origin": self.origin,
        }


def _model_record(tried: Tried, rows: Predictions) -> dict[str, Any]:
    metrics = rows.measure()
    del metrics["collapsed"]
    metrics |= {WEIGHTED: float(rows.weighted.value(RATIO))} if rows.groups.probable else {}
    settings = {"settings": tried.settings, "without": list(tried.without)}
    return {"name": tried.name, "trial": tried.number, **settings, "metrics": metrics}


def _test_record(tested: Tested) -> dict[str, Any]:
    claims = [claim._asdict() | {"holds": claim.holds} for claim in tested.claims]
    own = {"name": tested.tried.name, "trial": tested.tried.number}
    return own | {"passed": tested.passed, "claims": claims}
