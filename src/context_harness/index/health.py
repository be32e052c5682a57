# SHIM
from context_harness.index.storage import index_health as index_health
