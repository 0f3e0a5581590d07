"""A fitted model as a `Recipe`."""

from dataclasses import replace
from functools import reduce

import numpy as np
from scipy.special import expit

from fairops.errors import InputError
from fairops.features.export import own_classifiers
from fairops.features.export.doubles import last_where
from fairops.features.export.readers import Readers
from fairops.features.export.recipe import TIE, Cuts, Forest, Layers, Lookup, Member, Recipe, Slope
from fairops.features.export.trees import RankedFeatures, on_raw_columns
from fairops.model.encoder import CategoryCoding
from fairops.model.fitted import FittedModel, GroupShifts
from fairops.model.pickled import Pickled
from fairops.model.policy import DEFAULT_POLICY
from fairops.model.predictors import Constant, Mixture, Network, Predictor, Trees, Vote
from fairops.options import CodeOptions

_BEYOND = 1e300


def describe(model: FittedModel, options: CodeOptions) -> Recipe:
    """Describe a model, with the missing codes of `options` beside its own."""
    readers = Readers(model, options)
    members = _members(model.predictor, readers)
    keeps_order = isinstance(model.predictor, Trees | Constant)
    tolerance = max(map(own_classifiers.tolerance, model.pickles), default=1e-9)
    meanings = tuple(_meaning(model, prediction) for prediction in (0, 1))
    recipe = Recipe(readers.columns, members, Cuts(0.0), keeps_order, tolerance, meanings)
    if model.policy.is_amount:
        shifts = model.rule if isinstance(model.rule, GroupShifts) else None
        recipe = replace(recipe, meanings=(), shifts=shifts, floor=model.policy.floor)
    return replace(recipe, cuts=_cuts(readers, recipe.is_log_odds))


def _meaning(model: FittedModel, prediction: int) -> str:
    label = model.classes[prediction] if model.classes else str(prediction)
    said = [label] * (label != str(prediction))
    if model.policy.is_stated:
        said.append("favorable" if prediction == model.policy.favorable else "adverse")
    return f"{prediction} ({', '.join(said)})" if said else str(prediction)


def _members(predictor: Predictor, readers: Readers) -> list[Member]:
    if not isinstance(predictor, Vote):
        return [_member(predictor, readers)]
    members = []
    for one, weight in zip(predictor.members, predictor.weights.tolist(), strict=True):
        member = _member(one, readers)
        cut = _cut(DEFAULT_POLICY.threshold, member.is_log_odds) + TIE
        votes_above = None if isinstance(predictor, Mixture) else cut
        members.append(replace(member, weight=weight, votes_above=votes_above))
    return members


def _member(predictor: Predictor, readers: Readers) -> Member:
    match predictor:
        case Constant():
            return Member(Forest(float(predictor.value), []), is_log_odds=False)
        case Trees():
            features = RankedFeatures(readers.model.encoder, predictor)
            return Member(on_raw_columns(predictor, features, readers), predictor.is_log_odds)
        case Network():
            return Member(_layers(predictor, readers), predictor.is_log_odds)
        case Pickled():
            return own_classifiers.member(predictor, readers)
    raise InputError(
        f"A {type(predictor).__name__} cannot be exported. Serve it with `mlflow models serve`, "
        "or score files with `fairops predict`."
    )


def _layers(network: Network, readers: Readers) -> Layers:
    encoder = readers.model.encoder
    kernels, biases = (
        [one.astype(float) for one in own] for own in (network.kernels, network.biases)
    )
    activations = list(network.activations)
    if set(activations) == {"linear"}:  # such as a linear head on a linear representation
        later = zip(kernels[1:], biases[1:], strict=True)
        biases = [reduce(lambda bias, layer: bias @ layer[0] + layer[1], later, biases[0])]
        kernels, activations = [reduce(np.matmul, kernels)], ["linear"]
    starts = np.cumsum([len(encoder.numbers), len(encoder.fills), *encoder.widths])
    slopes, of_gaps, *tables, _ = np.split(kernels[0], starts)
    indicators = dict(zip(encoder.fills, of_gaps, strict=True))
    inputs: list[Slope | Lookup] = [
        readers.slope(one, own, one.scaled(one.fill) * own + indicators.get(place, 0.0))
        for place, (one, own) in enumerate(zip(encoder.numbers, slopes, strict=True))
    ]
    inputs += [
        Lookup(readers.coded(coding), np.pad(table, [(0, 1), (0, 0)]))
        for coding, table in zip(encoder.categories, tables, strict=True)
    ]
    return Layers(inputs, biases, kernels[1:], activations)


def _cut(threshold: float, is_log_odds: bool) -> float:
    """Return the largest total whose score, as the model rounds it, is not above the threshold."""
    total = last_where(lambda totals: expit(totals) <= threshold)[0] if is_log_odds else threshold
    return float(np.clip(total, -_BEYOND, _BEYOND))


def _cuts(readers: Readers, is_log_odds: bool) -> Cuts:
    if not (rule := readers.model.rule):
        return Cuts(_cut(readers.model.policy.threshold, is_log_odds))
    names = tuple(sorted(set(own)) for own in zip(*rule.groups, strict=True))
    codings = [
        CategoryCoding(column, tuple(own), pooled=False)
        for column, own in zip(rule.protected, names, strict=True)
    ]
    cuts = readers.model.thresholds
    *own, common = (*cuts.thresholds, cuts.common) if cuts else np.zeros(len(rule.groups) + 1)
    of_groups = {
        tuple(map(list.index, names, group)): _cut(threshold, is_log_odds)
        for group, threshold in zip(rule.groups, own, strict=True)
    }
    return Cuts(_cut(common, is_log_odds), tuple(map(readers.coded, codings)), names, of_groups)
