from kxray.analyses.select import SelectResult
from kxray.views import selection
from kxray.views.document import Document


def raw(result: SelectResult) -> str | None:
    return selection.names(result)


def view(result: SelectResult) -> Document:
    title = f"Which columns carry '{result.target}'"
    return Document(title, selection.headline(result), list(selection.blocks(result)))
