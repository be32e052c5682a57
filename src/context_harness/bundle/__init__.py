"""Pack the parts of a bundle into its budget, and render them."""
