"""The table of docs/warnings.md lists exactly the codes that kxray can give."""

import re

from kxray.core.vocabulary import WARNING_CODES
from tests.support.cli import ROOT


def test_every_code_is_listed_once_in_alphabetical_order_with_a_meaning_and_a_remedy():
    page = (ROOT / "docs/warnings.md").read_text("utf-8")
    _header, _rule, *rows = (line for line in page.splitlines() if line.startswith("|"))
    codes = [re.sub(r"\| `(\w+)` \| [^|]+\. \| [^|]+\. \|", r"\1", row) for row in rows]
    assert codes == sorted(WARNING_CODES)
