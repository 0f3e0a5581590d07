"""`predict`: score a table with a stored model, and give reasons."""

from fairops.features.predict.contributions import MOST_ORDERS, Explainer, sample_rows
from fairops.features.predict.inputs import model_inputs
from fairops.features.predict.plausibility import Screen
from fairops.features.predict.stored_model import open_model
