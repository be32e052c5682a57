# SHIM
from context_harness.assistants.sculpt import HEADLESS as HEADLESS
from context_harness.assistants.sculpt import Closing as Closing
from context_harness.assistants.sculpt import Headless as Headless
from context_harness.assistants.sculpt import load_headless as headless

__all__ = ["HEADLESS", "Closing", "Headless", "headless"]
