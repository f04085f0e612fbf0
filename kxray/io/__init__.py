"""From files and frames to cells, and from cells to typed columns."""
