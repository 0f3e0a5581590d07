"""The names under which runs are stored. They are public: add to them, never rename.

An older run may lack some of them; upgrades.py makes up for that.
"""

import re
from collections.abc import Mapping, Sequence

from fairops.errors import InputError, listing

VERSION = 1

# Tags of every run.
KIND = "fairops.kind"  # benchmark, model, search, alternatives, trial, analysis, promotion, audit
SCHEMA = "fairops.schema"
KEY = "fairops.key"  # a hash of the work that the run stands for; it is what resumes
PARENT = "mlflow.parentRunId"
USER = "mlflow.user"
DESCRIPTION = "mlflow.note.content"
FILES = "fairops.files"  # each artifact's size in bytes, as JSON
KEPT = "fairops.kept"  # likewise, of the files that stayed on the machine that made the run
LOCK = "fairops.lock"  # what the process of a promotion, analysis or audit holds while it lives

# Tags of benchmarks and searches.
DATASET = "fairops.dataset"
DATA_DIGEST = "fairops.data_digest"  # a hash of the rows, as they were read
SPLITS_DIGEST = "fairops.splits_digest"  # a hash of the rows in each fold
PROTOCOL = "fairops.protocol"
SUITE = "fairops.suite"
POLICY = "fairops.policy"  # such as "select 70%"
DIRECTION = "fairops.direction"  # "stated", "unknown" or "assumed"
RECOMMENDED = "fairops.recommended"  # the best model; on an analysis of one dataset too
FRESH = "fairops.fresh"  # "true" if --fresh started it
COMPLETE = "fairops.complete"  # "false" while the same command would still train something
REPEATS = "fairops.repeats"  # on the parent that `mlflow run` made for a repeat: the original
CONTINUED_BY = "fairops.continued_by"  # on an interrupted parent whose children moved on
LAST_CALL = "fairops.last_call"  # when its command last ended, repeats too; in ms since 1970
LAST_CALLER = "fairops.last_caller"  # the user who typed it then
PIPELINE = "fairops.pipeline"  # shared by the search, benchmark and analysis of one `main`

# Tags of models and trials. Flags are "true" or "false".
MODEL = "fairops.model"  # its name in the suite, which renaming the run leaves as it is
METHOD = "fairops.method"
COLLAPSED = "fairops.collapsed"  # in most folds it gives nearly everyone the same decision
OFF_SHARE = "fairops.off_share"  # tied scores keep it from the share that --select asks for
BASELINE = "fairops.baseline"  # the suite's unmitigated model
READS_GROUPS = "fairops.reads_groups"  # it needs a protected column to predict
OPTIMISTIC = "fairops.optimistic"  # test rows helped to choose its settings; on the parent too
STUDY = "fairops.study"  # the name of the search that gave its settings
STUDY_RUN = "fairops.study_run"  # that search's run id
STORAGE = "fairops.storage"  # that search's Optuna storage, without its password
MODEL_URI = "fairops.model_uri"
MODEL_ID = "fairops.model_id"  # of the logged model that holds the same files
WINNER = "fairops.winner"  # "true" on a search's best trial so far, or its certified one
FAILURE = "fairops.failure"  # why a run is FAILED
FAIRNESS_WEIGHT = "fairops.fairness_weight"  # absent where the method has none
FAMILY = "fairops.family"  # shared by models that differ in their fairness weight alone
UNDEFINED = "fairops.undefined"  # the metrics that have no value and are left out, as JSON
SWEEP = "fairops.sweep"  # the name of the sweep that it is a member of; absent otherwise
SWEEP_SETTING = "fairops.sweep_setting"  # the setting that the sweep varies
SWEEP_VALUE = "fairops.sweep_value"  # this member's value of it

# Tags of searches for alternatives, beside those of searches.
OUTCOMES_DIGEST = "fairops.outcomes_digest"  # of the labels alone; with the next, it knows the rows
FILES_DIGEST = "fairops.files_digest"
TABLE = "fairops.table"  # knows the rows in any order
OLDER_LOOKS = "fairops.older_looks"  # the ids of runs without that tag that seem to be of it too
LOOK = "fairops.look"  # a hash of the search, set just before it reads the reserved rows
COMMAND = "fairops.command"
CERTIFIED = "fairops.certified"  # on the promotion and the version too
CANDIDATE_FAMILY = "fairops.candidate_family"  # of its trials

# Tags of analyses.
BENCHMARKS = "fairops.benchmarks"  # the run ids that it read, joined by commas

# Tags of promotions and of the versions that they register, beside the model's own flags.
BENCHMARK = "fairops.benchmark"  # the run id
MODEL_RUN = "fairops.model_run"
ALTERNATIVES = "fairops.alternatives"  # the run id, in place of those two
BEST_OF = "fairops.best_of"  # how many models the metrics chose among; absent if chosen by name

# Tags of audits, beside MODEL_URI.
MODEL_NAME, MODEL_VERSION = "fairops.model_name", "fairops.model_version"  # if it is registered
PASSED = "fairops.passed"  # whether every requirement held
LAST_AUDIT = "fairops.last_audit"  # on the model version: the run id

# Tags of exports, beside MODEL_URI, MODEL_NAME and MODEL_VERSION. Their KIND is export.
SHA256 = "fairops.sha256"  # the digest of the exported file
CHECKED = "fairops.checked"  # whether --check proved it; one that fails is not logged
# On the model version: `fairops.export.sql_sqlite` has the last run id, and `….sha256` its digest.
LAST_EXPORT = "fairops.export."

# Tags of logged models.
WORK = "fairops.work"  # the KEY of its benchmark or search
RUN = "fairops.run"  # its source run, by which Databricks cannot search otherwise
VERSIONS = "mlflow.modelVersions"  # as `mlflow.register_model` sets it; the UI links by this
FOLDER = "fairops.folder"  # the folder of its run that it is a copy of
MODEL_TAGS = (USER, KIND, MODEL, METHOD, COLLAPSED, OPTIMISTIC, READS_GROUPS)  # as on its run

# Metric keys: `<key>`, `<key>_std`, and these prefixes.
FOLD = "fold/"  # step = fold index; `fold/collapsed` is 0 or 1
# The stored model's. The UI would put its name beside the last step of a key under FOLD.
FIRST_FOLD = "fold_0/"
COLUMN = "column/"  # `dem_disp[sex]` is `column/0/dem_disp`: MLflow refuses most names in a key
BY_NAME = "by/"  # `by/sex/dem_disp` is the same, for a name that MLflow takes
PERIOD = "period/"  # of an audit with --by; step = the part's position
CURVE = "train/"  # a loss, averaged over the folds; step = training step
CPU_SECONDS = "time/cpu_seconds"  # a model's share of its stack's training, over all folds

# Metric prefixes and artifacts of a promotion.
CROSS_VALIDATED = "cv/"  # a promoted model's metrics as the benchmark measured them
REFIT = "refit/"  # the same on the rows that it was refitted to
CARD = "model_card.md"  # an artifact of the run, and a file in the model's folder

# Artifacts of a benchmark.
CONFIG = "config.json"  # settings, versions, the command, and warnings about the data
LEADERBOARD = "leaderboard.json"
TRADE_OFF = "trade_off.png"

# Artifacts of a model.
PREDICTIONS = "predictions.parquet"  # fold, row (in the dataset), label, score, prediction, groups
PREDICTION_COLUMNS = ("fold", "row", "label", "score", "prediction")  # the groups follow, in order
ROWS = "rows.parquet"  # `weight`, `id` or both, for each row of the predictions, if there are any
GROUP_RATES = "groups.json"  # each group's rates, over all folds
FOLD_COUNTS = "counts.json"  # each fold's confusion counts by group
TRAIN_QUANTILES = "train_quantiles.parquet"  # fold, level (0 to 1 in steps of 0.001), score
CHOICES = "choices.json"  # what each fold's inner validation chose

# Artifacts of a search, beside its config.json.
TRIALS = "trials.json"  # each trial's settings and metrics
HEAT_MAPS = "heat_maps.png"
BEST = "best.json"  # the best trial so far

# Artifacts of a search for alternatives, beside its trials.json and the certified model and card.
REPORT = "report.html"
CERTIFICATE = "certificate.json"  # the terms, the tested claims and the chosen model
RESERVED_ROWS = "reserved.parquet"  # as PREDICTIONS, with `trial` in place of `fold`
INCUMBENT = "incumbent"  # a model's folder
RESERVED = "reserved/"  # its metrics: `reserved/<key>` of the chosen model, and `incumbent/<key>`

# These hold a value for each person. Up to 1,001 training rows, so do the quantiles.
PER_PERSON = (PREDICTIONS, ROWS, TRAIN_QUANTILES, RESERVED_ROWS)


def check_version(what: str, version: int | str) -> None:
    if not str(version).isdigit() or int(version) > VERSION:
        raise InputError(
            f"{what} has schema {version}, and this version of fairops reads schemas up to "
            f"{VERSION}. Upgrade fairops."
        )


def stored_metrics(metrics: Mapping[str, float], columns: Sequence[str]) -> dict[str, float]:
    """Return metrics under the keys of the store.

    Programs find a protected column's by its position, and people by its name.
    """

    def stored(key: str) -> list[str]:
        if not (form := re.fullmatch(r"(\w+)\[(.*)\](\w*)", key, re.DOTALL)):
            return [key]
        # What a key may hold in every kind of store, on every system.
        is_allowed = re.fullmatch(r"\w([\w .-]{0,98}\w)?", form[2], re.ASCII)
        places = [f"{COLUMN}{columns.index(form[2])}", *[BY_NAME + form[2]] * bool(is_allowed)]
        return [f"{place}/{form[1]}{form[3]}" for place in places]

    return {name: value for key, value in metrics.items() for name in stored(key)}


def column_key(columns: Sequence[str]) -> str:
    """Say which protected column each position in the metrics' keys stands for."""
    places = (f"{COLUMN}{place}/ is {name}" for place, name in enumerate(columns))
    return f"In the metrics, {listing(places)}."


def named_metrics(stored: Mapping[str, float], columns: Sequence[str]) -> dict[str, float]:
    """Undo `stored_metrics`, and leave out the folds and the curves."""
    metrics = {key: value for key, value in stored.items() if "/" not in key}
    for key, value in stored.items():
        if form := re.fullmatch(rf"{COLUMN}(\d+)/(\w+?)(_std|_chance|)", key):
            metrics[f"{form[2]}[{columns[int(form[1])]}]{form[3]}"] = value
    return metrics
