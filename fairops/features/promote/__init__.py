"""`promote`: register a benchmark's best model, or a certified one."""

from fairops.features.promote.notices import looks_text
from fairops.render.card import handling
