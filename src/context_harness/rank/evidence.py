# SHIM
from context_harness.rank.failures import coverage as coverage
from context_harness.rank.failures import subject_terms as subject_terms
from context_harness.rank.failures import weigh_failures as weigh_failures
