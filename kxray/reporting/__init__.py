"""What the commands' results share: documents, wording, output formats and gates."""
