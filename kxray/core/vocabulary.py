"""The fixed words of options and reports."""

from typing import Literal

Task = Literal["classification", "regression"]
Effort = Literal["quick", "normal", "thorough"]
Kind = Literal["numeric", "categorical", "datetime", "identifier", "text", "constant", "empty"]
Role = Literal["input", "target", "prediction", "protected", "group", "time", "weight", "ignored"]
PredictionKind = Literal["number", "label", "probability", "score"]
DateOrder = Literal["dmy", "mdy"]
Status = Literal["pass", "fail", "undefined"]

# What stands for the letter in a metric's name such as pinball@Q.
FRACTION_PATTERN = r"0?\.[0-9]+"
