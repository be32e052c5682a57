"""What we know of shell commands, shared by the guards and the session."""
