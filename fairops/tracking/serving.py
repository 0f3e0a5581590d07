"""What `mlflow.pyfunc.load_model` calls.

Saved models carry a copy of this file and of all that it imports, so the imports are relative.
They outlive the MLflow that saved them, so use nothing but its public interface here.
"""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow import environment_variables
from mlflow.exceptions import MlflowException

from ..errors import InputError, listing
from ..limits import MAX_COLUMNS
from ..model.columns import select
from ..model.contributions import Explainer
from ..model.encoder import Encoded
from ..model.number_reader import NumberReader
from ..model.reasons import Reasons
from ..model.spellings import lost_spellings, restored
from ..model.storage import load
from ..model.summary import code_cells, emptied
from ..values import column_names, is_plain, numbered

_WAY_OUT = "Send it as a number, or as text with no thousands mark and not three decimals."
_PICKLE_VARIABLES = ("MLFLOW_ALLOW_MODEL_CODE_EXECUTION", "MLFLOW_ALLOW_PICKLE_DESERIALIZATION")


def pickle_ban() -> str | None:
    """Say why no pickle may be opened, if one of MLflow's variables forbids it."""
    for name in _PICKLE_VARIABLES:
        try:
            if (allowed := getattr(environment_variables, name, None)) and not allowed.get():
                return (
                    f"The model holds a classifier as a pickle, which {name} forbids opening. If "
                    "you trust its maker, unset that variable."
                )
        except ValueError as error:
            return f"The model holds a classifier as a pickle, and {error}."
    return None


class ServedModel:
    def __init__(self, folder: Path) -> None:
        self.model = load(folder)
        if self.model.pickles and (ban := pickle_ban()):
            raise MlflowException(ban)
        summary = self.model.summary
        self._usual = summary.free_of_codes(self.model.encoder) if summary else np.inf
        self._bucketed = [column for column in self.model.columns if column.edges]
        self._numbers = {column.name for column in self.model.columns if column.kind == "number"}
        self._lost = lost_spellings(self.model)

    def predict(self, data: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Score rows. The parameter `reasons` asks for so many with each adverse decision."""
        try:
            frame = inputs = self._as_frame(data)
            encoded, count = None, (params or {}).get("reasons")
            if len(frame):
                lost = self._lost if frame is data else {}
                if count or lost or not self._is_ready(frame):
                    reader = NumberReader(restored(numbered(frame), lost), way_out=_WAY_OUT)
                    inputs = reader.for_model(self.model.columns)
                inputs, encoded = self._encoded(inputs)
            scored = self.model.predict(inputs, encoded)
            if count:
                if not 0 < count <= MAX_COLUMNS:
                    raise InputError(f"`reasons` must lie between 0 and {MAX_COLUMNS:,}.")
                reasons = Reasons(self._explainer, count)
                scored = scored.join(reasons.table(inputs, scored["prediction"].to_numpy()))
            return scored if scored.index is frame.index else scored.set_axis(frame.index)
        except InputError as error:
            # The only kind of error whose message the scoring server passes on to its client.
            raise MlflowException.invalid_parameter_value(str(error)) from None

    def _is_ready(self, frame: pd.DataFrame) -> bool:
        """Whether reading the table would change nothing that the model sees."""
        # A user's classifier may look at the index, and no encoder checks a protected column.
        if self.model.classifiers or self.model.protected:
            return False
        headers = frame.columns.tolist()
        typed = zip(headers, frame.dtypes.tolist(), strict=True)
        numbers = {header for header, dtype in typed if is_plain(dtype)}
        return numbers >= self._numbers and _are_tidy(tuple(headers))

    @cached_property
    def _explainer(self) -> Explainer:
        if not (self.model.summary and self.model.policy.is_stated):
            raise InputError(
                "This model does not know which decision is adverse, or what rows are typical. "
                "For reasons, train it again with --favorable."
            )
        return Explainer(self.model, self.model.summary.rows(self.model.columns))

    def _encoded(self, inputs: pd.DataFrame) -> tuple[pd.DataFrame, Encoded | None]:
        """A cell such as 999999999 counts as a gap. Looking for one takes time, so few are read."""
        model, encoded = self.model, self.model.encoder.encode(inputs)
        if model.summary:
            is_odd = (abs(encoded.numbers) > self._usual).any()
            columns = model.columns if is_odd else self._bucketed
            if codes := dict(code_cells(inputs, columns, model.summary.sizes)):
                return emptied(inputs, codes), None
        return inputs, encoded

    def _as_frame(self, data: Any) -> pd.DataFrame:
        """Make a table of one record, a list of records or a dict of columns."""
        if isinstance(data, pd.DataFrame):
            return data
        if isinstance(data, Mapping):
            columns = {name: _plain(cells) for name, cells in data.items()}
            is_record = not any(map(pd.api.types.is_list_like, columns.values()))
            if len({len(c) for c in columns.values() if pd.api.types.is_list_like(c)}) > 1:
                raise InputError("The columns differ in length. Give each one value for each row.")
            return pd.DataFrame([columns] if is_record else columns)
        if isinstance(data, list) and all(isinstance(row, Mapping) for row in data):
            # Among other records, a misspelled key would pass for an empty cell.
            for keys in dict.fromkeys(map(tuple, data)):
                select(pd.DataFrame(columns=list(keys)), self.model.columns)
            return pd.DataFrame([{name: _plain(row[name]) for name in row} for row in data])
        names = listing(column.name for column in self.model.columns)
        raise InputError(f"Give a table or records with the named columns {names}.")


@lru_cache(maxsize=16)
def _are_tidy(headers: tuple[object, ...]) -> bool:
    return column_names(headers, "The table") == list(headers)


def _plain(value: Any) -> Any:
    """The scoring server wraps `inputs` and `instances` in arrays, single values too."""
    if not isinstance(value, np.ndarray):
        return value
    return [_plain(cell) for cell in value.tolist()] if value.ndim else value.item()


def _load_pyfunc(path: str) -> ServedModel:
    return ServedModel(Path(path))
