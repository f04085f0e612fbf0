"""Free text: its terms, and linear models of the target on them."""
