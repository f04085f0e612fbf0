"""One function a command: a table in, a frozen result out. This is the Python API."""
