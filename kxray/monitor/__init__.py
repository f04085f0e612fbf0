"""What `baseline` stores about a table, and how `check` measures the same of another."""
