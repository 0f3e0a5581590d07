"""The fairness of predictions made anywhere."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fairops.data.cutoff import Cutoff
from fairops.data.first_run import advising
from fairops.data.tables import PathOrFrame, open_table, table_name
from fairops.errors import InputError, warn
from fairops.features.audit import coding
from fairops.features.audit.audited import read_audited
from fairops.features.audit.gates import Gate
from fairops.features.audit.inputs import Inputs
from fairops.features.audit.measuring import measure, with_parts
from fairops.features.audit.periods import Piece, split
from fairops.features.audit.result import Audit
from fairops.metrics import Comparison, metric_named
from fairops.metrics.requirements import parse_requirements
from fairops.options import AuditOptions, Layout, RowOptions, takes
from fairops.render.result import with_notices
from fairops.values import as_written

if TYPE_CHECKING:
    from fairops.features.audit.logged import AuditLog

_CUTS = ("cutoff", "threshold", "select", "above_median")
_NAMING = "`label`, `prediction`, `score`, `group` and `weight`"


class _Options(Layout, RowOptions, AuditOptions):
    pass


@takes(Layout, RowOptions, AuditOptions)
@with_notices
def audit(
    labels: Any = None,
    predictions: Any = None,
    groups: Any = None,
    *,
    scores: Any = None,
    sample_weight: Any = None,
    data: PathOrFrame | None = None,
    label: str | None = None,
    prediction: str | None = None,
    score: str | None = None,
    group: str | Sequence[str] | None = None,
    count: Any = None,
    id: Any = None,
    by: Any = None,
    period: str | None = None,
    **given: Any,
) -> Audit:
    """Measure decisions, scores or both for each group, against the true labels if there are any.

    Give either arrays, or a table and the names of its columns.

    Parameters
    ----------
    labels, predictions, scores, sample_weight : list, array or Series, optional
        The true outcome, the decision, the score and the weight of each row.
    groups : list, array, Series, DataFrame or dict
        One protected column, or several whose intersections are compared.
    data : str, Path or DataFrame
        A table, in place of the arrays. It may also be given first, without its keyword.
    label, prediction, score, group : str, optional
        The columns of `data`; `group` may be a list. Its weights are named by `weight`.
    count, id, by : array, or the name of a column of `data`, optional
        How many people a row stands for, who it is about, and its site or date.
    period : {"month", "quarter", "year"}, optional
        Audits each such period of the dates in `by`.
    **given
        The other options of `fairops audit`. Impact ratios need `favorable`, the label that is
        good for a person. `cutoff`, `threshold`, `select`, `cost` or `above_median` makes
        decisions of scores. `require` takes conditions such as "dem_disp>=0.9".

    Returns
    -------
    Audit
        With `metrics`, `groups`, `findings()`, and `passed` for the conditions of `require`.

    Examples
    --------
    >>> fairops.audit(y, decisions, sex, favorable=1).metrics["impact_ratio"]
    >>> fairops.audit(data=frame, label="y", prediction="p", group="sex").to_html("audit.html")
    """
    named = {"label": label, "prediction": prediction, "score": score, "group": group}
    is_named = any(name is not None for name in named.values())
    if data is None and groups is None and (is_named or isinstance(labels, str | Path)):
        data, labels = labels, None
    arrays = {"labels": labels, "predictions": predictions, "scores": scores}
    arrays["sample_weight"] = sample_weight
    if period and by is None:
        raise InputError(
            "`period` cuts the dates of `by` into months, quarters or years. Give both."
        )
    if data is None:
        _refuse(named | {"weight": given.get("weight")}, "names a column of `data`, so give that")
        options = _check_options(given, labels, predictions, scores)
        options.warn_of_unused("arrays")
        arrays |= {"count": count, "id": id, "by": by}
        return _audit(Inputs.from_arrays(groups, arrays, period, options), options, "predictions")
    _refuse(arrays | {"groups": groups}, f"is for arrays. With `data`, name columns by {_NAMING}")
    options = _check_options(given | {"count": count, "id": id}, label, prediction, score)
    with advising(open_table(data, options)) as table:
        inputs = Inputs.from_table(table, named, by, period, options)
        return _audit(inputs, options, table_name(data))


def _refuse(arguments: dict[str, Any], reason: str) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise InputError(f"`{name}` {reason}.")


def _check_options(given: dict[str, Any], labels: Any, predictions: Any, scores: Any) -> _Options:
    if isinstance(given.get("threshold"), np.floating):
        given["threshold"] = float(as_written(np.asarray(given["threshold"])))
    options = _Options.of(given)
    needs = parse_requirements(options.require)
    if predictions is None and scores is None:
        raise InputError(
            "Give the decisions with --prediction, or the scores with --score. --label is for "
            "what truly happened later, such as a default, and may be left out."
        )
    options.policy(any_scale=True)
    if options.cutoff is not None:
        Cutoff.parse(options.cutoff)
    stated = [
        name for name in _CUTS if (own := vars(options)[name]) is not None and own is not False
    ]
    cuts = [f"--{name.replace('_', '-')}" for name in stated]
    if len(ways := cuts + ["--cost"] * bool(options.cost)) > 1:
        raise InputError(f"{ways[0]} and {ways[1]} are different ways to decide. Give one.")
    if cuts and predictions is not None:
        raise InputError(f"{cuts[0]} makes decisions from scores. Leave it or --prediction out.")
    if labels is None:
        wanting = [f"--require {need}" for need in needs if metric_named(need.metric).needs_labels]
        if wanting := wanting + ["--cost"] * bool(options.cost):
            raise InputError(f"{wanting[0]} needs the true outcomes. Give them with --label.")
    return options


def _audit(inputs: Inputs, options: _Options, subject: str) -> Audit:
    log, cuts_at_half = None, True
    if options.log:
        from fairops.features.audit.logged import AuditLog

        log = AuditLog.of(options.log)
        options, cuts_at_half = _by_the_model(log, inputs, options)
    audited = read_audited(inputs, options, cuts_at_half)
    views, policy, level = audited.views, audited.rows.policy, options.confidence
    columns, target = list(views.alone), audited.rows.target
    needs = [need.checked(columns, policy, target) for need in parse_requirements(options.require)]
    pieces = list[Piece]()
    if parts := audited.parts:
        pieces = list(split(views, parts, options.min_group or Comparison.min_group, level))
    result = with_parts(measure(audited, inputs.columns, options, subject), audited, pieces)
    measured = result.metrics, result.intervals, result.collapsed
    gate = Gate(views, *measured, pieces, level, options.draws, options.seed)
    result = replace(result, requirements=tuple(gate.verdicts(needs)))
    for warning in result.warnings:
        warn(warning)
    return replace(result, run_id=log.write(result)) if log else result


def _by_the_model(log: "AuditLog", inputs: Inputs, options: _Options) -> tuple[_Options, bool]:
    """Return the options with the class that the logged model calls favorable, where they name
    none, and whether a cut at 0.5 can be that model's own."""
    has_direction = options.favorable or options.cutoff
    cuts = [getattr(options, name) for name in (*_CUTS, "cost")]
    is_decided = inputs.prediction or any(cut is not None for cut in cuts)
    wanted = ["--favorable"] * (not has_direction) + ["--prediction"] * (not is_decided)
    terms = wanted and log.terms(f"To audit without reading it, give {' and '.join(wanted)}.")
    if not terms:
        return options, True
    if terms.policy.is_stated and not has_direction:
        side, classes = terms.policy.favorable, terms.classes or ("0", "1")
        update = {"favorable": classes[side]}
        if not inputs.label and not inputs.prediction:
            update = {"favorable": "high" if side else "low"}
        elif not inputs.label and coding.is_added(inputs.columns["prediction"], "prediction"):
            update = {"favorable": str(side)}
        elif not inputs.label and not options.positive:
            update["positive"] = classes[1]
        options = options.model_copy(update=update)
    return options, terms.policy.threshold == 0.5 and not terms.rule
