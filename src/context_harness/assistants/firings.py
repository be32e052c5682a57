# SHIM
from context_harness.assistants.hook_log import is_duplicate as is_twin
from context_harness.assistants.hook_log import last_fired as last_fired
from context_harness.assistants.hook_log import note_call as note_firing

__all__ = ["is_twin", "last_fired", "note_firing"]
