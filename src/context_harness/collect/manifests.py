# SHIM
from context_harness.collect.project import project_name as project_name
