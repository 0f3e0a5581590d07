"""Opening a stored model for `predict` and `explain`."""

from dataclasses import replace

from fairops.data.arrays import favoring
from fairops.errors import InputError
from fairops.model.fitted import FittedModel


def open_model(uri: str, favorable: object, trust: bool) -> FittedModel:
    """The model, ready to score. Its favorable class is unknown unless someone has stated it."""
    from fairops.tracking.models import load_model

    model = load_model(uri, trust)
    if refusal := next((own.refusal for own in model.pickles if own.refusal), None):
        raise InputError(refusal)
    if model.policy.is_assumed:
        model = replace(model, policy=replace(model.policy, direction="unknown"))
    return favoring(model, favorable)
