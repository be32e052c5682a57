"""The journal, and the state of the work derived from it."""
