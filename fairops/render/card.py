"""The model card, in Markdown (after Mitchell et al., 2019): its frame and shared sections."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fairops.data.dataset import Dataset
from fairops.errors import listing
from fairops.model.fitted import FittedModel
from fairops.render.constraints import constraint_sentences
from fairops.render.datasets import positive_share
from fairops.render.descriptions import inputs_text
from fairops.render.text import markdown_bullets, markdown_text


def card_body(
    model: FittedModel,
    dataset: Dataset,
    *,
    opening: Iterable[str],
    limits: Iterable[str],
    figures: Iterable[str],
    data: str,
    origin: Iterable[str],
    settings: Mapping[str, Any],
    command: str,
    choice: Mapping[str, Any] | None = None,
) -> str:
    """Return a card without its title, which `titled` adds when the model is registered.

    `opening` and `figures` are blocks of Markdown, before and after the limits. These come early,
    since the registry shows only the start of a long card. `limits`, `data` and `origin` are plain
    sentences, and `choice` is what the method chose for itself while it was fitted.
    """
    made = [*origin, f"Settings: {json.dumps(settings, ensure_ascii=False)}"]
    if choice:
        made.append(f"The refit chose: {json.dumps(choice, ensure_ascii=False)}")
    fence = "```" + max(re.findall("`+", command), key=len, default="")
    blocks = [
        *opening,
        "## Limits",
        markdown_bullets(limits),
        *figures,
        "## Data and use",
        markdown_bullets([data, *_use(model, dataset), *inputs_text(model), *_handling(model)]),
        "## Origin",
        markdown_bullets(made),
        f"{fence}\n{command}\n{fence}",  # Nothing is escaped, so it can be copied from the file.
    ]
    return "\n\n".join(blocks) + "\n"


def titled(name: str, body: str, remarks: Sequence[str]) -> str:
    """Return the whole card, with plain `remarks` on the promotion after its first paragraph."""
    first, rest = body.split("\n\n", 1)
    return "\n\n".join([f"# {markdown_text(name)}", first, *map(markdown_text, remarks), rest])


def _use(model: FittedModel, dataset: Dataset) -> list[str]:
    constraints = constraint_sentences(
        dataset.constraints, dataset.labels.name, dataset.target.positive
    )
    if dataset.target.is_amount:
        moved = " It is the score, moved by the person's group." * bool(model.rule)
        moved += " It is never below 0." * (model.policy.floor is not None)
        return [f"The prediction is {dataset.labels.name}, in its own units.{moved}", *constraints]
    negative, positive = dataset.classes
    rule = f"the score is above {model.policy.threshold:g}"
    if cuts := model.thresholds:
        pairs = zip(cuts.groups, cuts.thresholds, strict=True)
        own = listing(f"{' × '.join(group)} {limit:.3f}" for group, limit in pairs)
        rule = f"the score is above its group's threshold: {own}; else {cuts.common:.3f}"
    return [
        f"Label: {dataset.labels.name}. Prediction 1 means '{positive}' "
        f"({positive_share(dataset)}), and 0 means '{negative}'.",
        f"It predicts 1 where {rule}.",
        *constraints,
    ]


def _handling(model: FittedModel) -> list[str]:
    """Say what a model does with gaps and new categories, and whether it holds a pickle."""
    empty = "An empty number counts as the training median."
    if any(part.columns for part in model.pickles):
        empty = "An empty number reaches the classifier as NaN."
    elif learned := [one.column.name for one in model.encoder.numbers if one.learns_gaps]:
        empty = (
            f"It has learned what an empty cell means in {listing(learned)}. Any other empty "
            "number counts as the training median."
        )
    found = [f"{empty} A new category is scored as unknown."]
    if any(part.is_random for part in model.pickles):
        found.append(
            "It decides some rows by lot. The lot is drawn from a row's inputs, so equal rows get "
            "the same decision, and nearly equal ones may not."
        )
    if model.pickles:
        found.append(
            "It holds a pickle, so predict and explain need --trust-model, unless you made it in "
            "a local store."
        )
    return found
