"""`search`: find a method's best settings."""

from fairops.features.search.result import SearchResult
from fairops.features.search.steps import default_method
