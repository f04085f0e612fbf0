"""The help and the options of `kxray report`."""

from dataclasses import dataclass

from kxray.commands import shared
from kxray.commands.achievable import options as achievable
from kxray.commands.achievable.options import AchievableOptions
from kxray.commands.bias import options as bias
from kxray.commands.bias.options import BiasOptions
from kxray.commands.command import Command
from kxray.commands.select.options import SelectOptions
from kxray.commands.suboptimality import options as suboptimality
from kxray.commands.suboptimality.options import SuboptimalityOptions
from kxray.core.declarations import option_list


@dataclass(frozen=True, kw_only=True)
class ReportOptions(AchievableOptions, SelectOptions, SuboptimalityOptions, BiasOptions):
    takes = option_list(
        *("new", "rows", "goal", "test", "max_columns"),
        SelectOptions.declared("keep", null_unless_given=True),
        *("model_features", "train"),
        BiasOptions.declared("by", required=False, null_unless_given=True),
        *("favourable", "reference", "intersect", "bands"),
        shared.METRIC,
        *shared.TARGET,
        *shared.PREDICTIONS,
        *shared.RELATED,
        *shared.SERIES,
        *shared.EVENTS,
        *shared.CAUTION,
        *shared.LEARNING,
    )


COMMAND = Command(
    name="report",
    summary="Is this project worth starting, and where does the next effort belong?",
    details="Start here. Says how well the target can be predicted, which columns matter, and "
    "whether to work next on the model, more rows, new columns or the labels. Add -p to see what "
    "your own model misses, and --by as well to audit it for bias. '-o report.html' writes the "
    "full page, with charts.",
    examples=(
        "kxray report sample_data/churn.csv -t churn --drop 'model_*'",
        "kxray report sample_data/churn.csv -t churn -p model_linear --drop model_trees "
        "--by gender --favourable no -o report.html",
        "kxray report sample_data/diabetes.csv --target-where 'progression > 200' --goal auc=0.8",
    ),
    options_type=ReportOptions,
    trend_paths=tuple(
        f"sections.{section.name}.{path}"
        for section in (achievable.COMMAND, suboptimality.COMMAND, bias.COMMAND)
        for path in section.trend_paths
    ),
    metric_trend_path="sections.achievable.metrics.{}.reached",
)
