"""What `explain` warns of."""

import shlex

from fairops.notices import notice


@notice
def explained_sample(sample: int, rows: int) -> str:
    return f"Explaining a random {sample:,} of the {rows:,} rows."


@notice
def small_reference(column: str, reference: str, rows: int, largest: str) -> str:
    return (
        f"The reference group by {column}, '{reference}', has only {rows} rows. For a steadier "
        f"comparison, give --reference {shlex.quote(f'{column}={largest}')} or another large group."
    )
