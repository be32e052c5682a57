# SHIM
from context_harness.session.store import add_note as add_note
