"""Gather what a bundle is made from: files, failures in logs, and changes."""
