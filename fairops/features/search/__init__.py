"""`search`: find a method's best settings."""

from fairops.features.search.result import SearchResult
