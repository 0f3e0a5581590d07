"""`predict`: score a table with a stored model, and give reasons."""

from fairops.features.predict.contributions import MOST_ORDERS, Explainer, sample_rows
from fairops.features.predict.inputs import in_chunks, model_inputs, open_model
from fairops.features.predict.plausibility import Screen
