"""Free text: its terms, and what a linear model of them says of the target."""
