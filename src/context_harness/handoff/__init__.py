"""What the next assistant is told about the work so far."""
