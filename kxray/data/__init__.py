"""The input layer: from a file or a frame to typed columns with roles."""
