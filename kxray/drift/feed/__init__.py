"""A history of deliveries: what is kept of each, how much they vary, and what is unusual."""
