"""A file for each kind of column, which turns it into numbers. `table` lists them."""
