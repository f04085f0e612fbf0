"""How the place of a file is shown."""

import re


def without_secrets(source: str) -> str:
    """An address may carry credentials, which must not reach a report."""
    if "://" not in source:
        return source
    return re.sub(r"(?<=://)[^/]*@", "", source).partition("?")[0]
