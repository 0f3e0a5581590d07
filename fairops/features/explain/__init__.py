"""`explain`: proxies for a protected column, and the inputs behind a gap."""

from fairops.features.explain.gaps import Gap, score_gaps, shared_out
from fairops.features.explain.page import parts_chart
from fairops.features.explain.proxies import proxy_table
from fairops.features.explain.words import CAVEAT
