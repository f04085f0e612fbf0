"""How many labels look wrong, and whether correcting them is the best next step."""

from dataclasses import dataclass

from kxray.commands.achievable import goals
from kxray.commands.achievable.options import AchievableOptions
from kxray.core import Estimate
from kxray.label_noise.refit import best_noise_fit
from kxray.metrics.table import MetricName, intervals, metric_named
from kxray.study.study import Study


@dataclass(frozen=True)
class RelabellingRules:
    """When `report` advises relabelling. They were chosen on the tables of benchmarks/labels.py."""

    least_rate: float = 0.02  # for the lower end of the interval
    # The share of the distance to a perfect score that correct labels must remove. An outcome that
    # is uncertain by nature leaves most of that distance, even where it mimics a few wrong labels.
    least_share_of_error: float = 0.5


RELABELLING = RelabellingRules()


@dataclass(frozen=True)
class LabelCost:
    """The estimated share of wrong labels, `rate`, and how much they lower the held-out scores.

    `reached` holds the scores against the given labels, and `corrected` the scores to expect if the
    labels were right.
    """

    rate: Estimate
    reached: dict[MetricName, Estimate]
    corrected: dict[MetricName, Estimate]

    def is_worth_mending(self, metric: MetricName) -> bool:
        """Whether correct labels would at least halve the gap to a perfect score in `metric`.

        The lower confidence bound of the share of wrong labels must also be at least 2%.
        """
        if self.rate.low < RELABELLING.least_rate or metric not in self.corrected:
            return False
        perfect = metric_named(metric).perfect
        before, after = (abs(perfect - s[metric].value) for s in (self.reached, self.corrected))
        return after <= (1 - RELABELLING.least_share_of_error) * before


def label_cost(study: Study, options: AchievableOptions) -> LabelCost | None:
    """The estimated share of wrong labels and its effect on the scores, from the study's main fit.

    None if the rows cannot show which labels are wrong. It is also None with --horizon, where a
    surprising value is a real event and not a mistake, and with --duration, where kxray derives the
    labels itself.
    """
    if options.horizon or options.duration:
        return None
    goal = goals.read_goal(options)
    design = goals.design_with_metric(goal[0], study) if goal else study.designs.main
    problem, fit = study.problem(design), study.assess(design).fit
    if isinstance(best := best_noise_fit(problem, fit), str):
        return None
    reached = intervals(fit.metrics, problem.truth)
    return LabelCost(best.noise.rate, reached, best.corrected_scores())
