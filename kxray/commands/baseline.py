from kxray.commands.command import Command
from kxray.commands.output import OUTPUT
from kxray.commands.shared import MODELLING, TARGET

COMMAND = Command(
    name="baseline",
    summary="Record a healthy table, for 'check' to compare later ones with.",
    details="Stores a small JSON file with no rows in it: each column's kind and distribution, how "
    "it relates to the target and to other columns, the joint information, and the options given "
    "here.",
    examples=("kxray baseline sample_data/churn.csv -t churn --drop 'model_*' -o churn-base.json",),
    options=(OUTPUT.needed("Where to store the baseline."), TARGET.needed(), *MODELLING),
)
