"""A reader for each file format. They deliver cells; `kxray.data.cells` says what those mean."""
