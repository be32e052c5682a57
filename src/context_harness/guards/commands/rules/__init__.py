"""The policy: what a command may not do."""
