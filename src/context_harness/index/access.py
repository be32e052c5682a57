# SHIM
from context_harness.index.storage import IndexFault as IndexFault
from context_harness.index.storage import WaitMode as WaitMode
from context_harness.index.storage import current_index as current_index
