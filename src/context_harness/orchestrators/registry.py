# SHIM
from context_harness.orchestrators import PROVIDERS as BUILT_IN
from context_harness.orchestrators import require_known as require_known

__all__ = ["BUILT_IN", "require_known"]
