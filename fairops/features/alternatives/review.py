"""All that a finished search for alternatives found, for its document, its card and its JSON."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairops.data.cutoff import Cutoff
from fairops.data.dataset import Dataset
from fairops.features.alternatives.certification import Tested, Verdict
from fairops.features.alternatives.claims import RATIO, Terms
from fairops.features.alternatives.sequence import Tried
from fairops.features.audit import Audit
from fairops.features.explain import Gap
from fairops.metrics import Predictions
from fairops.model.fitted import FittedModel
from fairops.render.text import decision_text, policy_text
from fairops.tracking.certificates import Look


@dataclass(frozen=True)
class GivenScores:
    """Of an incumbent that is known by its scores alone."""

    cutoff: Cutoff | None
    threshold: float
    """Where there is no cutoff, a score above it decides for the positive class."""
    distinct: int
    agreement: float | None
    """The share of the reserved rows that its stand-in decides alike."""


@dataclass(frozen=True, eq=False)
class Review:
    dataset: Dataset
    verdict: Verdict
    incumbent: Tried
    given: GivenScores | None
    share: float
    """What the candidates were cut to select."""
    model: FittedModel | None
    """The certified one."""
    folds: int
    proxies: pd.DataFrame
    gaps: tuple[dict[str, Gap], dict[str, Gap]]
    """By protected column: the incumbent's, and those of the candidate that is shown."""
    audit: Audit
    """Of the incumbent, on the reserved rows."""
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
    def decision(self) -> str:
        data, policy = self.dataset, self.verdict.incumbent.policy
        label = str(data.labels.name)
        text = decision_text(policy, label, data.classes, data.roles, data.comparison)
        if self.given and self.given.cutoff:
            rule = f"The incumbent selects those with a score {self.given.cutoff.words}"
            return text.replace(policy_text(policy, label, data.classes), rule, 1)
        text = text.replace("Each model", "The incumbent", 1)
        return text.replace("A score above", "The incumbent's score above", 1)

    @property
    def rule(self) -> str | None:
        """How the certified model decides."""
        if not self.model:
            return None
        data, policy = self.dataset, self.model.policy
        label = str(data.labels.name)
        return (
            f"Its score runs from 0 to 1, and one above {policy.threshold:g} decides {label} = "
            f"{data.classes[1]}. That cut was set to select {self.share:.1%}; "
            f"{policy.meaning(label, data.classes)}."
        )

    @property
    def compared_metrics(self) -> list[str]:
        columns = self.dataset.intersections.columns
        keys = [RATIO, *(f"{RATIO}[{column}]" for column in columns if columns[1:])]
        keys += [self.terms.metric, "selection_rate", *(n.metric for n in self.terms.requirements)]
        keys += ["cost"] * bool(self.verdict.incumbent.policy.cost)
        keys += ["auc", "accuracy", "precision", "recall", "disp_eq_opp", "disp_eq_odds"]
        keys += ["brier", "calibration_gap"]
        return list(dict.fromkeys(keys))

    def to_dict(self) -> dict[str, Any]:
        """What does not depend on the wording."""
        verdict, chosen, data = self.verdict, self.verdict.chosen, self.dataset
        return {
            "certified": bool(chosen),
            "outcome": verdict.outcome,
            "incumbent": _model_record(self.incumbent, verdict.incumbent),
            "chosen": chosen and _model_record(chosen.tried, chosen.rows),
            "tests": list(map(_test_record, verdict.tested)),
            "terms": asdict(self.terms) | {"requirements": list(map(str, self.terms.requirements))},
            "rows": self.rows,
            "reserved_rows": self.reserved_rows,
            "rows_needed": verdict.rows_needed(self.rows),
            "looks": self.looks,
            "decision": self.decision,
            "rule": self.rule,
            "label": str(data.labels.name),
            "favorable": data.classes[data.favorable],
            "direction": data.direction,
            "groups": data.intersections.columns,
            "command": self.command,
            "origin": self.origin,
        }

    def reserved_table(self, rows: np.ndarray) -> pd.DataFrame:
        """The scores and decisions of the incumbent and of each tested candidate."""
        models = {0: self.verdict.incumbent} | {t.tried.number: t.rows for t in self.verdict.tested}
        return pd.concat(
            pd.DataFrame(
                {"trial": number, "row": rows, "label": own.labels}
                | {"score": own.scores, "prediction": own.decisions}
            )
            for number, own in models.items()
        ).reset_index(drop=True)


def _model_record(tried: Tried, rows: Predictions) -> dict[str, Any]:
    metrics = rows.measure()
    del metrics["collapsed"]
    settings = {"settings": tried.settings, "without": list(tried.without)}
    return {"name": tried.name, "trial": tried.number, **settings, "metrics": metrics}


def _test_record(tested: Tested) -> dict[str, Any]:
    claims = [claim._asdict() | {"holds": claim.holds} for claim in tested.claims]
    own = {"name": tested.tried.name, "trial": tested.tried.number}
    return own | {"passed": tested.passed, "claims": claims}
