"""What is warned of a model that fairops did not make."""

from fairops.errors import listing
from fairops.notices import notice


@notice
def inputs_not_named(model: str, columns: list[str]) -> str:
    return f"{model} does not name its inputs, so it was given, in this order: {listing(columns)}."
