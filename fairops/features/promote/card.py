"""What the card of a refitted model says, and what its promotion warns of."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairops.data.protected import doubtful_groups, unjudged_groups
from fairops.data.protocols import protocol_named
from fairops.errors import number
from fairops.features.benchmark import hidden_disparity, stored_decision_text
from fairops.features.promote import notices
from fairops.features.promote.refit import Refit
from fairops.features.promote.selection import Selection
from fairops.metrics import (
    FOUR_FIFTHS,
    FU_SCORES,
    METRICS,
    WEIGHTED,
    metric_named,
    undefined_rates,
    utility_of,
)
from fairops.metrics.requirements import Requirement
from fairops.render.card import card_body, titled
from fairops.render.metric_layout import (
    EXPECTED,
    GROUP_AMOUNTS,
    by_title,
    folds_note,
    headline_metrics,
    is_shown,
    name_of,
)
from fairops.render.text import (
    Words,
    amount_text,
    direction_note,
    figure_text,
    markdown_table,
    mean_text,
)
from fairops.render.text import markdown_text as plain
from fairops.stats.chance import mean_chance_levels
from fairops.stats.counted import Counted, subgroup_figures
from fairops.tracking import reading, schema
from fairops.tracking.reading import StoredBenchmark

_UNDER_FOUR_FIFTHS = Requirement("impact_ratio", "<", FOUR_FIFTHS)
_CHANCE_DRAWS = 5000  # shared among the folds, as in the report


@dataclass(frozen=True)
class Card:
    name: str
    benchmark: StoredBenchmark
    selection: Selection
    folds: list[Counted]
    """What the chosen model decided on the benchmark's test rows."""
    refit: Refit

    @cached_property
    def warnings(self) -> list[str]:
        """What sets this model apart from an ordinary one."""
        chosen, policy = self.selection.model, self.refit.model.policy
        found = [*self.refit.changes, *self.refit.dataset.warnings]
        if self.refit.protected_inputs:
            found.append(notices.reads_protected(self.refit.protected_inputs))
        if chosen.flag(schema.OPTIMISTIC):
            found.append(notices.optimistic_figures())
        if policy.is_off_share:
            found.append(notices.refit_off_share(policy.reached, policy.select))
        elif policy.select and policy.misses(selected := chosen.metrics["selection_rate"]):
            found.append(notices.tested_off_share(selected, policy.select))
        if hidden := hidden_disparity(self.folds, chosen.metrics):
            found.append(hidden)
        if policy.needs_fit and _UNDER_FOUR_FIFTHS.is_met(chosen.metrics):
            found.append(notices.under_four_fifths(chosen.metrics["impact_ratio"]))
        if unmet := self.selection.criteria.unmet(self.refit.metrics):
            found.append(notices.refit_misses_requirements(unmet))
        if behind := self._behind_constant():
            found.append(notices.no_better_than_constant(behind))
        return found

    def _behind_constant(self) -> dict[str, tuple[float, float]]:
        """Return both figures of each deciding metric in which a constant does at least as well."""
        own, policy = self.selection.model.metrics, self.refit.model.policy
        by = self.selection.criteria.metric
        if not by and self.selection.best_of and policy.cuts_at_half:
            by = "fu_dem_disp"
        constants = [m for m in self.benchmark.models if m.tags.get(schema.METHOD) == "constant"]
        return {
            key: (own[key], constant.metrics[key])
            for constant in constants[:1]
            for key in (utility_of(policy), *(key for key in FU_SCORES if key == by))
            if metric_named(key).merit(own[key] - constant.metrics[key]) <= 0
        }

    def markdown(self) -> str:
        chosen, data, config = self.selection.model, self.refit.dataset, self.benchmark.config
        body = card_body(
            self.refit.model,
            data,
            opening=[
                f"{plain(chosen.name)} (method `{self.refit.method.listed_name}`), "
                f"{plain(self.selection.reason)}, refitted on all {len(data.labels):,} rows "
                f"of {plain(data.name)}.",
                plain(stored_decision_text(config).replace("Each model", "It", 1)),
            ],
            limits=[*self.warnings, *self._limits()],
            figures=[*self._metrics(), *self._group_figures()],
            data=f"Data: {data.name}" + (f" ({data.description})." if data.description else "."),
            origin=[
                f"Benchmark {self.benchmark.run_id}, model run {chosen.run_id}.",
                f"Data digest {data.digest}, seed {config['seed']}.",
            ],
            settings=self.refit.method.settings(),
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

    def _limits(self) -> list[str]:
        best_of, data = self.selection.best_of, self.refit.dataset
        groups = data.intersections
        compared = " and ".join(groups.columns)
        if len(groups.columns) > 1:
            how = "each by itself" if groups.are_separate else "with their intersections"
            compared += f" ({how})"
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
            *(s for s in doubtful_groups(groups) if s not in data.warnings),
            *unjudged_groups(self.folds[0].groups),
            *undefined_rates(data.labels.to_numpy(), groups),
            f"Fairness was measured only for {compared}, against labels that may be biased "
            "themselves, and on rows like these. Audit it again on the rows that it serves.",
        ]

    def _metrics(self) -> list[str]:
        measured, best_of = self.selection.model.metrics, self.selection.best_of
        chance = mean_chance_levels(self.folds, _CHANCE_DRAWS // len(self.folds))
        chance |= {k.removesuffix("_chance"): v for k, v in measured.items() if "_chance" in k}
        policy = self.refit.model.policy
        headline = headline_metrics(policy, self.benchmark.config["groups"])
        keys = dict.fromkeys([*headline, *METRICS])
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
        }
        if np.isfinite(weighted := measured.get(WEIGHTED, np.nan)):
            notes[EXPECTED] += f" By the weighted estimate, the impact ratio is {number(weighted)}."
        blocks = []
        for title, own in by_title(shown, policy).items():
            rows = [
                [
                    f"{name_of(key, policy)} ({plain(key) if '[' in key else f'`{key}`'})",
                    mean_text(measured.get(key, np.nan), measured.get(f"{key}_std", np.nan), key),
                    number(chance[key]) if key in chance else "",
                    figure_text(key, self.refit.metrics[key]),
                ]
                for key in own
            ]
            table = markdown_table(["Metric", f"{heading}{mark}", "Chance", "Refit"], rows)
            blocks += [f"## {title}", notes.get(title, f"{folds_note(policy)}."), table]
        return blocks

    def _group_figures(self) -> list[str]:
        """Tabulate each protected column's groups, and any intersections that were compared."""
        groups, figures = self.folds[0].groups, subgroup_figures(self.folds)
        target = reading.target_of(self.benchmark.config)
        shown = {"selection_rate": Words.of(target).heading} | {
            k: k.upper() for k in ("tpr", "fpr", "auc")
        }
        shown, text = (GROUP_AMOUNTS, amount_text) if target.is_amount else (shown, number)
        least, rows = groups.comparison.least_rows(int(groups.sizes.sum())), []
        for place, (key, members) in enumerate(groups.subgroups):
            if len(key) > 1 and groups.are_separate:
                continue
            size = groups.sizes[members].sum()
            is_reference = len(key) == 1 and key.items() <= groups.comparison.reference.items()
            name = f"{' × '.join(key)}: {' × '.join(key.values())}"
            note = "too few to judge" if size < least else "reference" * is_reference
            note = note if groups.clear_subgroups[place] else "too unsure to judge"
            rates = (text(figures[rate][place]) for rate in shown)
            rows.append([plain(name), f"{size:,}", *rates, note])
        headings = ["Group", "Rows tested", *map(plain, shown.values()), ""]
        return [
            "## Groups",
            f"The figures are over all {self._repeats.removeprefix('the ')}. Where a model "
            "overshoots in one and falls short in the next, they lie closer than new rows will.",
            markdown_table(headings, rows),
        ]
