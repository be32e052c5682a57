# SHIM
from context_harness.assistants.hooks import load_hooks as host_of
from context_harness.assistants.hooks import receive as receive
from context_harness.assistants.hooks import true_caller as true_caller

__all__ = ["host_of", "receive", "true_caller"]
