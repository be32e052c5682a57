"""Guards: each refuses on a checkable fact, with the reason and the way forward."""
