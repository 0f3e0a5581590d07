"""`promote`: register a benchmark's best model, or a certified one."""

from fairops.features.promote.notices import certificate_notices, looks_text
