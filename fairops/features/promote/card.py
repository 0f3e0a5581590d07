"""The model card of a promoted model, in Markdown (after Mitchell et al., 2019)."""

from dataclasses import dataclass

import numpy as np

from fairops.data.dataset import Dataset
from fairops.data.protected import doubtful_groups, unjudged_groups
from fairops.data.protocols import protocol_named
from fairops.errors import listing, number
from fairops.features.benchmark import (
    EXPECTED,
    OF_PAPERS,
    PAPERS_NOTE,
    by_title,
    headline_metrics,
    is_shown,
    name_of,
    stored_decision_text,
)
from fairops.features.promote.selection import Selection
from fairops.methods.base import Fit, Method
from fairops.metrics import (
    FOUR_FIFTHS,
    FU_SCORES,
    METRICS,
    Groups,
    metric_named,
    undefined_rates,
    utility_of,
)
from fairops.metrics.requirements import Requirement
from fairops.render.card import card_body, titled
from fairops.render.descriptions import hidden_disparity
from fairops.render.text import (
    Words,
    direction_note,
    markdown_table,
    mean_text,
)
from fairops.render.text import markdown_text as plain
from fairops.stats.chance import mean_chance_levels
from fairops.stats.counted import Counted, subgroup_figures
from fairops.tracking import schema
from fairops.tracking.reading import StoredBenchmark

_UNDER_FOUR_FIFTHS = Requirement("impact_ratio", "<", FOUR_FIFTHS)
_CHANCE_DRAWS = 5000  # shared among the folds, as in the report
_RATES = ("selection_rate", "tpr", "fpr", "auc")


@dataclass(frozen=True)
class Card:
    name: str
    dataset: Dataset
    benchmark: StoredBenchmark
    selection: Selection
    folds: list[Counted]
    """The chosen model's, on the benchmark's test rows."""
    method: Method
    refit: Fit
    refit_metrics: dict[str, float]
    """On the rows that it was fitted to."""
    changes: list[str]
    """Sentences on how training has changed since the benchmark."""

    @property
    def protected_inputs(self) -> list[str]:
        """The protected columns that the refitted model reads to predict."""
        needed = {column.name for column in self.refit.model.columns}
        return [column.name for column in self.dataset.protected if column.name in needed]

    @property
    def warnings(self) -> list[str]:
        """What sets this model apart from an ordinary one, in plain text."""
        found = [*self.changes, *self.dataset.warnings]
        if self.protected_inputs:
            found.append(
                f"It reads the protected column {listing(self.protected_inputs)} to predict, "
                "which some uses forbid."
            )
        if self.selection.model.flag(schema.OPTIMISTIC):
            found.append(
                "Its figures are optimistic: the benchmark's test rows helped to choose its "
                "settings."
            )
        chosen, policy = self.selection.model, self.refit.model.policy
        if policy.is_off_share:
            found.append(
                f"It selects {policy.reached:.1%} of its training rows, not {policy.select:.1%}: "
                "no cut can split its tied scores."
            )
        elif policy.misses(chosen.metrics["selection_rate"]):
            found.append(
                f"It selected {chosen.metrics['selection_rate']:.1%} of the benchmark's test rows, "
                f"not {policy.select:.1%}. Expect the share to differ in use too."
            )
        found += filter(None, [hidden_disparity(self.folds, chosen.metrics)])
        if policy.needs_fit and _UNDER_FOUR_FIFTHS.is_met(chosen.metrics):
            found.append(
                f"Its impact ratio in the benchmark is {chosen.metrics['impact_ratio']:.3f}, under "
                "four fifths. To rule such models out, add --require 'impact_ratio>=0.8'."
            )
        if unmet := self.selection.criteria.unmet(self.refit_metrics):
            found.append(
                "It met the requirements in the benchmark, but on its own training rows the "
                f"refit misses {listing(unmet)}. Audit it on new rows before you rely on it."
            )
        return found + self._beside_constant()

    def _beside_constant(self) -> list[str]:
        """A constant is never promoted, so the best of the others may be no better."""
        own, policy = self.selection.model.metrics, self.refit.model.policy
        by = self.selection.criteria.metric
        if not by and self.selection.best_of and policy.cuts_at_half:
            by = "fu_dem_disp"
        keys = [utility_of(policy), *(key for key in FU_SCORES if key == by)]
        constants = [m for m in self.benchmark.models if m.tags.get(schema.METHOD) == "constant"]
        behind = [
            f"{key} ({number(own[key])} against {number(constant.metrics[key])})"
            for constant in constants[:1]
            for key in keys
            if metric_named(key).merit(own[key] - constant.metrics[key]) <= 0
        ]
        start = "In the benchmark it does not beat giving everyone the same answer in"
        return [f"{start} {' or '.join(behind)}."] if behind else []

    def markdown(self) -> str:
        chosen, data, config = self.selection.model, self.dataset, self.benchmark.config
        body = card_body(
            self.refit.model,
            data,
            opening=[
                f"{plain(chosen.name)} (method `{self.method.listed_name}`), "
                f"{plain(self.selection.reason)}, refitted on all {len(data.labels):,} rows "
                f"of {plain(data.name)}.",
                plain(self._decision()),
            ],
            limits=[*self.warnings, *self._limits()],
            figures=[*self._metrics(), *self._group_figures()],
            data=f"Data: {data.name}" + (f" ({data.description})." if data.description else "."),
            origin=[
                f"Benchmark {self.benchmark.run_id}, model run {chosen.run_id}.",
                f"Data digest {data.digest}, seed {config['seed']}.",
            ],
            settings=self.method.settings(),
            choice=self.refit.choice,
            command=config["command"],
        )
        return titled(self.name, body, self.selection.passed_over)

    @property
    def _has_one_test_set(self) -> bool:
        return protocol_named(self.benchmark.protocol).has_one_test_set

    @property
    def _repeats(self) -> str:
        kind = "training seeds on one test set" if self._has_one_test_set else "test folds"
        return f"the {len(self.folds)} {kind}"

    @property
    def _groups(self) -> Groups:
        return self.dataset.intersections

    def _decision(self) -> str:
        return stored_decision_text(self.benchmark.config).replace("Each model", "It", 1)

    def _limits(self) -> list[str]:
        best_of, labels = self.selection.best_of, self.dataset.labels.to_numpy()
        trained = np.mean([fold["train"] for fold in self.benchmark.config["folds"]])
        picked = (
            f"The figures are the best of {best_of}: the same folds chose this model and scored "
            "it, so expect a little less on new rows."
            if best_of
            else "It was chosen by name. If the leaderboard led to that, its figures flatter it."
        )
        return [
            *([picked] if best_of != 1 else []),
            f"The benchmark's figures are of models trained on {trained:,.0f} rows on average. No "
            "unseen row has tested the refit itself.",
            *(s for s in doubtful_groups(self._groups) if s not in self.dataset.warnings),
            *unjudged_groups(self.folds[0].groups),
            *undefined_rates(labels, self._groups),
            f"Fairness was measured only for {self._compared}, against labels that may be biased "
            "themselves, and on rows like these. Audit it again on the rows that it serves.",
        ]

    @property
    def _compared(self) -> str:
        columns = self._groups.columns
        if len(columns) == 1:
            return columns[0]
        how = "each by itself" if self._groups.are_separate else "with their intersections"
        return f"{' and '.join(columns)} ({how})"

    def _metrics(self) -> list[str]:
        measured, best_of = self.selection.model.metrics, self.selection.best_of
        chance = mean_chance_levels(self.folds, _CHANCE_DRAWS // len(self.folds))
        chance |= {k.removesuffix("_chance"): v for k, v in measured.items() if "_chance" in k}
        policy = self.refit.model.policy
        keys = dict.fromkeys([*headline_metrics(policy, self._groups.columns), *METRICS])
        shown = [key for key in keys if is_shown(key, policy)]
        mark = f" (best of {best_of})" if best_of and best_of > 1 else ""
        heading, limit = "Cross-validated", ""
        if self._has_one_test_set:
            heading, limit = "Tested", " The deviation leaves out how other test rows would differ."
        notes = {
            EXPECTED: f"{direction_note(shown)}; a gap of 0 is best. {heading}: the mean ± "
            f"deviation over {self._repeats} (protocol `{self.benchmark.protocol}`); a gap or a "
            f"ratio with no ± is the estimate for this model.{limit} Chance: what a model with no "
            "real gap scores on groups of these sizes. Refit: on its own training rows, which is a "
            "check and no estimate.",
            OF_PAPERS: f"{PAPERS_NOTE}.",
        }
        blocks = []
        for title, own in by_title(shown).items():
            rows = [
                [
                    f"{name_of(key, policy)} ({plain(key) if '[' in key else f'`{key}`'})",
                    mean_text(measured.get(key, np.nan), measured.get(f"{key}_std", np.nan)),
                    number(chance[key]) if key in chance else "",
                    number(self.refit_metrics[key]),
                ]
                for key in own
            ]
            table = markdown_table(["Metric", f"{heading}{mark}", "Chance", "Refit"], rows)
            blocks += [f"## {title}", notes[title], table]
        return blocks

    def _group_figures(self) -> list[str]:
        """Each protected column's groups, and then any intersections that were compared."""
        groups, figures = self.folds[0].groups, subgroup_figures(self.folds)
        least, rows = groups.comparison.least_rows(int(groups.sizes.sum())), []
        for place, (key, members) in enumerate(groups.subgroups):
            if len(key) > 1 and groups.are_separate:
                continue
            size = groups.sizes[members].sum()
            is_reference = len(key) == 1 and key.items() <= groups.comparison.reference.items()
            name = f"{' × '.join(key)}: {' × '.join(key.values())}"
            note = "too few to judge" if size < least else "reference" * is_reference
            rates = (number(figures[rate][place]) for rate in _RATES)
            rows.append([plain(name), f"{size:,}", *rates, note])
        words = Words.of(self.folds[0].policy, str(self.dataset.labels.name), self.dataset.classes)
        headings = ["Group", "Rows tested", plain(words.heading), "TPR", "FPR", "AUC", ""]
        return [
            "## Groups",
            f"The rates are over all {self._repeats.removeprefix('the ')}. Where a model "
            "overshoots in one and falls short in the next, they lie closer than new rows will.",
            markdown_table(headings, rows),
        ]


def looks_text(looks: int, confidence: float) -> str:
    if looks < 2:
        return "This is the first search in this store to read reserved rows of this table."
    risk = min(round(looks * (1 - confidence), 6), 1)
    return (
        f"{looks} different searches have read reserved rows of this table. Each may be wrong "
        f"{100 * round(1 - confidence, 6):g}% of the time, so the chance that one of them "
        f"certifies falsely is up to {100 * risk:g}%. Report them all, or certify on new rows."
    )
