"""A user's table of typical rows, which contributions are measured against."""

from pathlib import Path

import numpy as np
import pandas as pd

from fairops.data.background import BACKGROUND_ROWS
from fairops.data.tables import PathOrFrame
from fairops.errors import quietly, warn
from fairops.features.predict import notices
from fairops.features.predict.inputs import in_chunks, model_inputs
from fairops.features.predict.plausibility import FEWEST_ROWS, Screen
from fairops.io.table import Table
from fairops.model.contributions import sample_rows
from fairops.model.fitted import FittedModel
from fairops.options import Layout

_CHUNK_ROWS = 50_000


def open_background(data: PathOrFrame | None, layout: Layout) -> Table | None:
    """Read the first chunk, from which an outside model's columns and their kinds are taken."""
    with quietly():
        return None if data is None else next(in_chunks(data, _CHUNK_ROWS, layout))


def sampled_background(
    model: FittedModel, data: PathOrFrame, layout: Layout, force: bool
) -> pd.DataFrame:
    """Draw a background at random from all the chunks of a table."""
    name = Path(data).name if isinstance(data, str | Path) else ""
    screen = Screen(model, f"the background {name}".strip(), force)
    random, kept = np.random.default_rng(0), pd.DataFrame()
    with quietly():  # The table that is scored gives the warnings about the options.
        for table in in_chunks(data, _CHUNK_ROWS, layout):
            earlier, rows = screen.rows, screen.encode(model_inputs(table, model, layout))[0]
            fresh = random.hypergeometric(len(rows), earlier, min(BACKGROUND_ROWS, screen.rows))
            own = sample_rows(rows, int(fresh))
            if earlier:
                both = pd.concat([kept[: BACKGROUND_ROWS - fresh], own])
                own = sample_rows(both, BACKGROUND_ROWS)
            kept = own
    screen.judge()
    if screen.rows < FEWEST_ROWS:
        warn(notices.small_background(name or "it", screen.rows))
    return kept
