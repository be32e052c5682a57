"""Which files, lines, failures and changes bear on a task."""
