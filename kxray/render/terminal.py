"""The report as a terminal shows it."""

from kxray.views.document import Document, Paragraph, Table


def draw(document: Document) -> str:
    lines = [document.title, document.headline]
    for block in document.blocks:
        if isinstance(block, Paragraph):
            lines.append(block.text)
        elif isinstance(block, Table):
            for row in (block.header, *block.rows):
                lines.append(
                    "  ".join(c if isinstance(c, str) else getattr(c, "text", "#") for c in row)
                )
    return "\n".join(lines) + "\n"
