# SHIM
from context_harness.bundle import Block as Block
from context_harness.bundle import Briefing as Briefing
from context_harness.bundle import Excerpt as Excerpt
