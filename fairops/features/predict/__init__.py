"""`predict`: score a table with a model, and give reasons."""

from fairops.features.predict.background import open_background, sampled_background
from fairops.features.predict.inputs import (
    check_is_no_model,
    in_chunks,
    model_inputs,
    open_any_model,
    open_model,
)
from fairops.features.predict.plausibility import Screen
from fairops.features.predict.reason_codes import carrying_codes
