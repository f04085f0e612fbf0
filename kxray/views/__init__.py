"""What each result says to a person, as a document that any format can present."""
