"""One client for each model service, all of the shape of `base.Model`."""
