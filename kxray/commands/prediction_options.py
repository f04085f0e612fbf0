"""The options whose help differs in the commands that score given predictions and fit nothing."""

from kxray.core import Options

CLUSTERING = (
    "group",
    Options.declared(
        "split",
        help="By default (auto), an id column with repeated values is used as --group. Pass "
        "random if the rows are independent.",
    ),
)
