"""`harness-cli run`: run a command, keep its log, and say only what failed."""
