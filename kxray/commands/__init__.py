"""What each command is called and which options it takes.

These are declarations only. The command line, batch files and the Python API all read them.
"""

from kxray.commands.command import Command
from kxray.commands.models import BIAS, COMPARE, CROSSVAL, EVALUATE, RANK, SUBOPTIMALITY
from kxray.commands.monitoring import BASELINE, BATCH, CHECK
from kxray.commands.overview import REPORT
from kxray.commands.tables import ACHIEVABLE, EXPLAIN, INSPECT, SCENARIO, SELECT

COMMANDS: dict[str, Command] = {
    command.name: command
    for command in (
        *(REPORT, INSPECT, ACHIEVABLE, SELECT, SUBOPTIMALITY, EXPLAIN, SCENARIO, BIAS),
        *(EVALUATE, CROSSVAL, COMPARE, RANK, BASELINE, CHECK, BATCH),
    )
}
