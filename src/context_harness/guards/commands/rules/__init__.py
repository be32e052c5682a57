"""The policy: one module for each kind of catastrophe."""
