# SHIM
from context_harness.collect.frames import PathResolver as PathResolver
