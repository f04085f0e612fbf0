"""A reader for each file format. Readers yield cells, which `kxray.io.cells` then parses."""
