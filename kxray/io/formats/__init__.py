"""A reader for each file format. They deliver cells; `kxray.io.cells` says what those mean."""
