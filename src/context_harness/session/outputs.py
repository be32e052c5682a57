# SHIM
from context_harness.session.checks import last_error as last_error
from context_harness.session.checks import reported_result as reported_result
