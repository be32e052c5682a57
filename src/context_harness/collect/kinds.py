# SHIM
from context_harness.base.kinds import SOURCE as SOURCE
from context_harness.base.kinds import TEST as TEST
from context_harness.base.kinds import kind_of as kind_of
