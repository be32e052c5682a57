# SHIM
from context_harness.assistants.hooks import HookCall as Firing
from context_harness.assistants.hooks import Output as Output
from context_harness.assistants.hooks import Payload as Payload
from context_harness.assistants.hooks import Phase as Moment
from context_harness.assistants.hooks import Reply as Reply
from context_harness.assistants.hooks import text_at as text_at

__all__ = ["Firing", "Moment", "Output", "Payload", "Reply", "text_at"]
