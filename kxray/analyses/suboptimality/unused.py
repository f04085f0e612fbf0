"""Names the columns that hold what the predictions lack."""

from kxray.analyses.suboptimality.contest import Contest
from kxray.analyses.suboptimality.result import Unused
from kxray.core.vocabulary import Effort, Metric
from kxray.engine.selection.trials import Trial, Trials

# Each column tried costs a light fit.
_MOST_TRIED: dict[Effort, int] = {"quick": 3, "normal": 4, "thorough": 12}
_FAINTEST_PROMISE = 0.05  # of the leader's


def unused_columns(contest: Contest, metric: Metric) -> tuple[Unused, ...]:
    """Columns with a held-out gain over the predictions, alone or only together; best first."""
    trials, sampling = Trials(contest.joint, {}), contest.problem.sampling
    base = Trial(contest.prediction_columns, contest.recalibrated)
    if not (rest := trials.candidates(base.names)):
        return ()

    def tried(columns: tuple[str, ...]) -> list[Unused]:
        trial = trials.run(base.names + columns).fit
        gain, score = (
            sampling.interval(trial.information - contest.start),
            contest.gain(trial, metric),
        )
        others = {name: tuple(other for other in columns if other != name) for name in columns}
        return [Unused(name, gain, score, others[name]) for name in columns if gain.low > 0]

    promises = trials.promises(base, rest)
    ranked = sorted(rest, key=lambda name: -promises[name])
    least = max(_FAINTEST_PROMISE * promises[ranked[0]], 0)
    most = _MOST_TRIED[contest.problem.options.effort]
    shortlist = [name for name in ranked[:most] if promises[name] > least]
    found = {each.column: each for name in shortlist for each in tried((name,))}
    alone = sum(each.gain.value for each in found.values())
    if alone < contest.shown.value / 2:
        sets = trials.screen.products(base.fit) or trials.screen.pairs(base.fit, base.names, rest)
        if sets and (together := tuple(name for name in sets[0] if name in rest)):
            found |= {each.column: each for each in tried(together) if each.gain.low > alone}
    return tuple(sorted(found.values(), key=lambda each: (-each.gain.value, each.column)))
