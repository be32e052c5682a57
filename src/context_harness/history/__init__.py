"""Find, show and share past work. What makes it searchable is in `work/cache.py`."""
