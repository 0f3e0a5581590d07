"""`promote`: register a benchmark's best model, or a certified one."""

from fairops.features.promote.card import handling, looks_text
