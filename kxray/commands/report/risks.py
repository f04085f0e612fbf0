"""What could make a report's decision wrong, in sentences that name no option or warning code."""

from collections.abc import Iterator, Sequence

from kxray.commands.report.column_effects import ColumnEffect, PureLabel
from kxray.commands.report.result import ReportResult
from kxray.core import Notice, listed
from kxray.reporting.wording import amount, counted, percent

# The warnings that can overturn the decision, the gravest first.
_MEANINGS = {
    "leak": "The scores leave out {columns}, which seemed to give {target} away. If that is in "
    "fact known at the time of predicting, the scores are too low.",
    "time_at_risk": "The scores leave out {columns}, which only shows how long each row has had "
    "for the event to happen.",
    "saturated": "The inputs determine {target} almost exactly. One of them may have been computed "
    "from it.",
    "repeated_entities": "The rows come in groups that are alike in {columns}, as when many are "
    "about one person or one day. The scores are for {entities}.",
    "ordered_rows": "The rows follow an order in time. The scores are for {period}.",
    "own_past": "The earlier values of {target} predict it far better than the inputs do, and were "
    "not used.",
    "beats_ceiling": "{columns} scores better than the inputs allow. It may have been tested on "
    "the rows that it was trained on.",
    "train_overlap": "Some test rows are copies of training rows, and were left out of the scores.",
    "test_shift": "The test rows differ from the training rows, so the scores may not carry over "
    "to other rows.",
    "looks_like_quantile": "{columns} seems to predict a median or another quantile, and is judged "
    "here as a prediction of the mean.",
    "outlier": "A few extreme values of {target} decide the scores, and may be mistakes.",
    "few_rows": "There is little data, so the intervals are wide and a real pattern can be missed.",
}
_MOST_PURE_LABELS = 3


def risky_warnings(result: ReportResult) -> list[Notice]:
    """The warnings that can overturn the decision, the gravest first."""
    return [each for code in _MEANINGS for each in result.warnings if each.code == code]


def risk_sentences(result: ReportResult) -> list[str]:
    """One sentence or two for each kind of `risky_warnings`."""
    warnings, achievable = risky_warnings(result), result.sections.get("achievable")
    findings = achievable._findings if achievable else None
    words = {
        "target": f"'{result.target}'",
        "entities": "new groups. For more rows of the same groups, they may be too low"
        if findings and findings.held_out_entities
        else "more rows of the same groups. For new groups, they may be too high",
        "period": "later rows, predicted from earlier ones"
        if findings and findings.splitting_order
        else "rows of the same period. For later rows, they may be far too high",
    }

    def columns(code: str) -> str:
        names = (name for each in warnings if each.code == code for name in each.columns)
        return listed(dict.fromkeys(names), most=3)

    codes = dict.fromkeys(each.code for each in warnings)
    return [_MEANINGS[code].format(columns=columns(code), **words) for code in codes]


def leak_patterns(target: str, effects: Sequence[ColumnEffect]) -> Iterator[str]:
    """Sentences on columns that predict by being blank, and on labels with a single outcome."""
    for effect in effects:
        if effect.blanks:
            yield _blank_sentences(target, effect)
    pure = [(effect.column, each) for effect in effects for each in effect.pure_labels]
    if shown := [_pure_sentence(target, *each) for each in pure[:_MOST_PURE_LABELS]]:
        more = len(pure) - len(shown)
        shown += [f"There {'are' if more > 1 else 'is'} {more:,} more like that."] * bool(more)
        caution = "That can be natural, and is a problem only if it is recorded after the outcome."
        yield " ".join([*shown, caution])


def _blank_sentences(target: str, effect: ColumnEffect) -> str:
    blanks = effect.blanks
    assert blanks
    rows = f"the {counted(blanks.rows, 'row')} where it is blank"
    if effect.shown_class is None:
        fact = (
            f"averages {amount(blanks.when_blank)} in {rows}, and {amount(blanks.when_filled)} in"
        )
    else:
        fact = (
            f"is '{effect.shown_class}' in {percent(blanks.when_blank)} of {rows}, and in "
            f"{percent(blanks.when_filled)} of"
        )
    return (
        f"'{effect.column}' predicts {'mostly' if blanks.is_most else 'partly'} by being blank: "
        f"'{target}' {fact} the others. Check that it is not filled in after the outcome."
    )


def _pure_sentence(target: str, column: str, pure: PureLabel) -> str:
    how_many = "all" if pure.share > 1 - 1e-9 else f"{percent(pure.share)} of the"
    return (
        f"Where '{column}' is '{pure.label}', '{target}' is '{pure.outcome}' in {how_many} "
        f"{pure.rows:,} rows, against {percent(pure.elsewhere)} of the other rows."
    )
