"""POSIX shell: parse it, expand its words and follow its flow."""
