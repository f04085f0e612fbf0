"""The options whose help differs in the commands that score given predictions and fit nothing."""

from kxray.core import Options

CLUSTERING = (
    "group",
    Options.declared(
        "split",
        help="Pass random if the rows are independent. Default: auto, which takes an id that "
        "repeats as --group.",
    ),
)
