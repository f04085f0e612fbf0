"""Which rows learn and which are tested. Nothing here knows of models."""
