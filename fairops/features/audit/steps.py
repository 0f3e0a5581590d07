"""The fairness of decisions and amounts from anywhere."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairops.data.first_run import advising
from fairops.data.tables import PathOrFrame, open_table, table_name
from fairops.errors import InputError, warn
from fairops.features.audit import coding
from fairops.features.audit.arrays import AS_ARRAYS, of_arrays, probabilities_as_arrays
from fairops.features.audit.audited import read_audited
from fairops.features.audit.checking import CUTS, check_options
from fairops.features.audit.closer import look_closer, pockets
from fairops.features.audit.estimated import check_estimated, decision_verdicts, gap_verdict
from fairops.features.audit.gap_gates import checked, is_gap
from fairops.features.audit.gates import Gate
from fairops.features.audit.inputs import Inputs
from fairops.features.audit.measuring import measure, with_parts
from fairops.features.audit.periods import split
from fairops.features.audit.result import Audit
from fairops.features.audit.tiers import at_boundaries, joined
from fairops.metrics.gaps import audit_metric
from fairops.metrics.requirements import parse_requirements
from fairops.options import AuditOptions, Layout, RowOptions, takes
from fairops.render.result import with_notices

if TYPE_CHECKING:
    from fairops.features.audit.amounts.result import AmountAudit
    from fairops.features.audit.logged import AuditLog

_NAMING = "`label`, `prediction`, `score`, `group` and `weight`"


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
    amount: Any = None,
    control: Any = None,
    scan: Any = None,
    **given: Any,
) -> "Audit | AmountAudit":
    """Measure decisions, scores or amounts for each group, against any true labels.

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
    amount, control : array, DataFrame or dict, or the names of columns of `data`, optional
        Amounts to audit in place of decisions, with `favorable` as "high" or "low"; and what
        people must share to be alike.
    scan : bool, or a DataFrame or dict of columns to search, optional
        Looks for pockets in the other columns of `data`, or in these and the controls.
    **given
        The other options of `fairops audit`. Impact ratios need `favorable`, the label that is
        good for a person. `cutoff`, `threshold`, `select`, `cost` or `above_median` makes
        decisions of scores. `require` takes conditions such as "dem_disp>=0.9". Either of
        the two costs may be a column's name, or an array. `probabilities` takes groups that are
        estimated, as in {"race": ["p_white", "p_black"]}, or with arrays {"race": DataFrame}.

    Returns
    -------
    Audit, or with `amount` AmountAudit
        With `metrics`, `groups`, `findings()`, and `passed` for the conditions of `require`.

    Examples
    --------
    >>> fairops.audit(y, decisions, sex, favorable=1).metrics["impact_ratio"]
    >>> fairops.audit(data=frame, label="y", prediction="p", group="sex").to_html("audit.html")
    >>> fairops.audit(staff, amount="pay", favorable="high", group="sex", control="job").findings()
    """
    started = time.monotonic()
    named = {"label": label, "prediction": prediction, "score": score, "group": group}
    is_named = any(name is not None for name in named.values())
    chances = probabilities_as_arrays(given)
    is_named = is_named or bool(given.get("probabilities"))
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
        arrays |= {"count": count, "id": id, "by": by}
        several = {"amount": amount, "control": control, "scan": scan}
        _refuse({"probabilities": given.get("probabilities") or None}, AS_ARRAYS)
        subject = "predictions" if amount is None else "the amounts"
        return _audit(
            *of_arrays(groups, chances, arrays, several, period, given), subject, {}, started
        )
    _refuse({"probabilities": chances or None}, "should name columns of `data`")
    _refuse(arrays | {"groups": groups}, f"is for arrays. With `data`, name columns by {_NAMING}")
    given |= {"count": count, "id": id, "amount": amount, "control": control, "scan": scan}
    options = check_options(given, label, prediction, score)
    with advising(open_table(data, options)) as table:
        inputs = Inputs.from_table(table, named, by, period, options)
        asked = {} if not isinstance(data, str | Path) else _asked(inputs, named, options)
        return _audit(inputs, options, table_name(data), asked, started)


def _refuse(arguments: dict[str, Any], reason: str) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise InputError(f"`{name}` {reason}.")


def _asked(inputs: Inputs, named: dict[str, Any], options: AuditOptions) -> dict[str, Any]:
    """Return the options as the command takes them, but for where to log."""
    by = inputs.by and ":".join(filter(None, (inputs.by, inputs.period)))
    defaults = type(options)().model_dump(mode="json")
    stated = {name: own for name, own in options.stated().items() if own != defaults[name]}
    return named | {"by": by} | stated | {"log": None}


def _audit(
    inputs: Inputs, options: AuditOptions, subject: str, asked: dict[str, Any], started: float
) -> "Audit | AmountAudit":
    inputs, log = inputs.with_options(options), None
    check_estimated(inputs, options)
    if options.log:
        from fairops.features.audit.logged import AuditLog

        log = AuditLog.of(options.log)
    result: Audit | AmountAudit
    if inputs.amounts:
        from fairops.features.audit.amounts.steps import audit_amounts

        result = audit_amounts(inputs, options, subject)
    elif options.tiers:
        each = at_boundaries(inputs, options)
        result = joined(
            [replace(_decisions(inputs, own, subject), tier=tier) for tier, own in each]
        )
    else:
        options, cuts_at_half = _by_the_model(log, inputs, options) if log else (options, True)
        result = _decisions(inputs, options, subject, cuts_at_half)
    for warning in result.warnings:
        warn(warning)
    result = replace(result, asked=asked)
    return replace(result, run_id=log.write(result, started)) if log else result


def _decisions(
    inputs: Inputs, options: AuditOptions, subject: str, cuts_at_half: bool = True
) -> Audit:
    audited = read_audited(inputs, options, cuts_at_half)
    views, policy, level = audited.views, audited.rows.policy, options.confidence
    columns, target = list(views.alone), audited.rows.target
    needs = [
        checked(need, columns) if is_gap(need) else need.checked(columns, policy, target)
        for need in parse_requirements(options.require, audit_metric)
    ]
    pieces = list(split(views, audited.parts, options.min_group, level)) if audited.parts else []
    result = with_parts(measure(audited, inputs.columns, options, subject), audited, pieces)
    result = look_closer(result, audited, inputs)
    measured = result.metrics, result.intervals, result.collapsed
    gate = Gate(
        views, *measured, pieces, level, options.draws, options.seed, pockets(result, views)
    )
    plain = decision_verdicts(gate, [need for need in needs if not is_gap(need)], result.weighted)
    gaps, names = [one.compared for one in result.adjusted], [piece.name for piece in pieces]
    verdicts = (
        gap_verdict(need, gaps, result.other_gaps, names) if is_gap(need) else next(plain)
        for need in needs
    )
    return replace(result, requirements=tuple(verdicts))


def _by_the_model(
    log: "AuditLog", inputs: Inputs, options: AuditOptions
) -> tuple[AuditOptions, bool]:
    """Return the options with the class that the logged model calls favorable, where they name
    none, and whether a cut at 0.5 can be that model's own."""
    has_direction = options.favorable or options.cutoff
    cuts = [getattr(options, name) for name in (*CUTS, "cost")]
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
