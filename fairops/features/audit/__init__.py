"""`audit`: the fairness of decisions that were made anywhere."""

from fairops.features.audit.audited import Audited
from fairops.features.audit.coding import is_backward
from fairops.features.audit.measuring import measure
from fairops.features.audit.result import Audit
from fairops.features.audit.words.findings import findings
from fairops.features.audit.words.terms import is_under
