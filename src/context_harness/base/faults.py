# SHIM
from context_harness.faults import recent_faults as recent_faults
from context_harness.faults import record_fault as record_fault
