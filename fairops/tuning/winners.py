"""Carrying a search's winner into a benchmark."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fairops.data.dataset import Dataset
from fairops.errors import InputError, warn
from fairops.methods.base import Method
from fairops.methods.registry import make_method
from fairops.passwords import without_password
from fairops.running.suites import CONSTANT, Entry
from fairops.tracking import schema
from fairops.tuning import notices
from fairops.tuning.grids import Trial, best_of
from fairops.tuning.studies import DECISION, Study, storage_url


@dataclass(frozen=True)
class Winner:
    method: Method
    tags: dict[str, str]
    data_digest: str
    decision: str | None
    """How its search made decisions and compared groups, if not by default."""

    @classmethod
    def of(cls, name: str, storage: str | None) -> "Winner":
        study = Study.load(storage_url(storage), name)
        if "grid" not in (about := study.about):
            raise InputError(
                f"The study '{name}' is of `fairops alternatives`, and has no settings to "
                "benchmark. To register its model, use `fairops promote`."
            )
        trials = {fields["cell"]: Trial(**fields) for fields in study.finished()}
        best = best_of(trials, about["subject"]["metric"])
        if best is None:
            raise InputError(
                f"The study '{name}' has no winner: no trial has finished, or each collapsed or "
                "failed. Finish its search, or try another grid."
            )
        if len(trials) < about["grid"]["trials"]:
            warn(notices.study_unfinished(name, len(trials)))
        tags = {
            schema.STUDY: name,
            schema.STORAGE: without_password(study.url),
            schema.STUDY_RUN: about.get("run_id", ""),
        }
        return cls(
            make_method(best.spec), tags, about["subject"]["data"], about["subject"].get(DECISION)
        )

    def is_alike(self, entry: Entry) -> bool:
        mine, theirs = self.method.spec(), entry.method.spec()
        return all(
            mine.get(key) == theirs.get(key) for key in ("method", "definition", "classifier")
        )

    def placed_in(
        self, entries: Sequence[Entry], dataset: Dataset, leaks: bool, beside: bool
    ) -> list[Entry]:
        """Give the winner's settings to the one model of its method, or else add it as a model.

        `leaks` says whether test rows lie in the dataset's training part. With `beside`,
        the winner is always added.
        """
        if dataset.digest != self.data_digest:
            warn(notices.study_on_other_data(self.tags[schema.STUDY]))
            leaks = True
        won = Entry(
            f"{self.method.short_name}-tuned", self.method, optimistic=leaks, tags=self.tags
        )
        alike = [entry for entry in entries if self.is_alike(entry) and not entry.swept]
        if beside or len(alike) != 1:
            return sorted([*entries, won], key=lambda entry: entry.name == CONSTANT)
        return [
            replace(won, name=e.name, baseline=e.baseline) if e is alike[0] else e for e in entries
        ]
