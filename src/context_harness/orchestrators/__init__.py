"""Orchestrators choose among ranked excerpts. `choose.py` is the way in."""
