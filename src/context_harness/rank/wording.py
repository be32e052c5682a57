# SHIM
from context_harness.rank.intent import intent as intent
