"""Refusing options of an audit that do not go together, before any row is read."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fairops.data.cutoff import Cutoff
from fairops.errors import InputError, warn
from fairops.metrics import split_key
from fairops.metrics.gaps import GAP_METRICS, audit_metric
from fairops.metrics.requirements import Requirement, parse_requirements
from fairops.options import AuditOptions, Layout, RowOptions, unused_option
from fairops.values import as_written

CUTS = ("cutoff", "threshold", "select", "above_median")


class AllOptions(Layout, RowOptions, AuditOptions):
    pass


def check_options(given: dict[str, Any], labels: Any, predictions: Any, scores: Any) -> AllOptions:
    if isinstance(given.get("threshold"), np.floating):
        given["threshold"] = float(as_written(np.asarray(given["threshold"])))
    options = AllOptions.of(given)
    needs = parse_requirements(options.require, audit_metric)
    _check_gaps(options, needs)
    if options.amount:
        _check_amounts(options, {"label": labels, "prediction": predictions, "score": scores})
        return options
    if predictions is None and scores is None:
        raise InputError(
            "Give the decisions with --prediction, or the scores with --score. --label is for "
            "what truly happened later, such as a default, and may be left out. For pay or a "
            "price, give --amount."
        )
    options.policy(any_scale=True)
    if options.cutoff is not None:
        Cutoff.parse(options.cutoff)
    cuts = [f"--{name.replace('_', '-')}" for name in _stated(options, CUTS)]
    if len(ways := cuts + ["--cost"] * bool(options.cost)) > 1:
        raise InputError(f"{ways[0]} and {ways[1]} are different ways to decide. Give one.")
    if cuts and predictions is not None:
        raise InputError(f"{cuts[0]} makes decisions from scores. Leave it or --prediction out.")
    if labels is None:
        wanting = [f"--require {need}" for need in needs if audit_metric(need.metric).needs_labels]
        if wanting := wanting + ["--cost"] * bool(options.cost):
            raise InputError(f"{wanting[0]} needs the true outcomes. Give them with --label.")
    return options


def _stated(options: AuditOptions, names: Sequence[str]) -> list[str]:
    """Pick the options that are given. A threshold of 0 is, and a flag that is False is not."""
    given = ((name, vars(options)[name]) for name in names)
    return [name for name, own in given if own is not False and own not in (None, ())]


def _check_gaps(options: AuditOptions, needs: Sequence[Requirement]) -> None:
    for need in needs:
        key = split_key(need.metric)[0]
        if key == "adjusted_gap" and not options.control:
            raise InputError(f"--require '{need}' needs to know who is alike. Give --control.")
        if options.amount and key not in GAP_METRICS:
            raise InputError(
                f"--require '{need}' is about decisions. For an --amount, bound "
                f"{' or '.join(GAP_METRICS)}, as in 'mean_gap<=0.05'."
            )
        if not options.amount and "classes" not in audit_metric(key).targets:
            raise InputError(f"--require '{need}' is about amounts. Give one with --amount.")
    for name in ("percent", "missing_amounts"):
        if getattr(options, name) and not options.amount:
            raise InputError(
                f"--{name.replace('_', '-')} is about amounts. Give one with --amount."
            )
    if options.drop and not options.scan:
        raise InputError("--drop names the columns that --scan leaves out. Give that too.")
    if options.percent and not options.control:
        warn(unused_option("percent", "an audit without --control"))


def _check_amounts(options: AuditOptions, columns: dict[str, Any]) -> None:
    given = [name for name, column in columns.items() if column is not None]
    of_decisions = (*CUTS, "cost", "tiers", "positive", "negative")
    given += _stated(options, of_decisions)
    given += ["missing_labels"] * (options.missing_labels == "drop")
    if given:
        raise InputError(
            f"--{given[0].replace('_', '-')} is about decisions, and --amount is audited in place "
            "of a decision. Leave one of them out."
        )
