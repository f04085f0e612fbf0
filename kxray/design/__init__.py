"""What the guards find in a table, and the design that follows: which columns and which splits."""
