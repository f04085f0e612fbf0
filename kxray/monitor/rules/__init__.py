"""The rules by which `check` fails a table. `table.py` lists them all."""
