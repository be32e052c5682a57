# SHIM
from context_harness.rank.intent import recommend_role as recommend_role
