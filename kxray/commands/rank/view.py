"""The report of `rank`."""

from kxray.commands.rank.result import RankedPair, RankResult
from kxray.reporting.document import Block, Cell, Document, Paragraph, RankDiagram, ReportTable
from kxray.reporting.wording import amount, p_value
from kxray.stats.ranks import Friedman

_MOST_PAIRS_SHOWN = 15
_MOST_NAMED = 3
_BETTER = {True: "Lower", False: "Higher", None: "By each data set's metric, lower or higher"}


def view(result: RankResult) -> Document:
    ranked = sorted(result.average_ranks.items(), key=lambda item: item[1])
    rows = [(name, f"{rank:.2f}", amount(result.median_scores[name])) for name, rank in ranked]
    note = f"{_BETTER[result.lower_is_better]} scores are taken as better, and rank 1 is the best."
    blocks: list[Block] = [
        ReportTable(("model", "average rank", "median score"), rows, "Ranks", note),
        _pairs(result, [name for name, _ in ranked]),
    ]
    if result.friedman and (critical := result.critical_difference):
        reach = critical if _significant(result, result.friedman.p_value) else float("inf")
        cliques = _cliques([rank for _, rank in ranked], reach)
        blocks += [RankDiagram(ranked, critical, cliques), _friedman(result, result.friedman)]
    title = f"{len(ranked)} models over {result.datasets:,} data sets"
    return Document(title, _headline(result, ranked) + _direction(result), blocks)


def _direction(result: RankResult) -> str:
    if result.direction == "assumed":
        which = "" if result.lower_is_better is False else " of an unknown metric"
        return (
            f" This assumes that higher scores{which} are better; if not, pass --lower-is-better."
        )
    if result.direction == "named" and result.lower_is_better:
        return " Lower scores are better, as their name says; if not, pass --higher-is-better."
    return ""


def _significant(result: RankResult, p: float) -> bool:
    return bool(p < 1 - result.run.options.confidence)


def _winner(result: RankResult, pair: RankedPair) -> str | None:
    if not _significant(result, pair.p_holm):
        return None
    return pair.a if pair.wilcoxon.r_plus > pair.wilcoxon.r_minus else pair.b


def _headline(result: RankResult, ranked: list[tuple[str, float]]) -> str:
    (best, rank), others = ranked[0], [name for name, _ in ranked[1:]]
    tied = [name for name, other in ranked if other == rank]
    if len(tied) == len(ranked) and not any(_winner(result, pair) for pair in result.pairs):
        return "The models have the same average rank, and no test tells them apart."
    verb = "share" if len(tied) > 1 else "has"
    lead = f"{_joined_names(tied, 'and')} {verb} the best average rank, {rank:.2f}."
    winners = {frozenset((pair.a, pair.b)): _winner(result, pair) for pair in result.pairs}
    outcomes = {name: winners[frozenset((best, name))] for name in others}
    beaten = [name for name in others if outcomes[name] == best]
    close = [name for name in others if outcomes[name] is None]
    ahead = [name for name in others if outcomes[name] == name]
    sentences, subject = [lead], "It" if len(tied) == 1 else best
    if beaten:
        sentences.append(f"{subject} is significantly better than {_joined_names(beaten, 'and')}.")
    if close:
        names = _joined_names(close, "or")
        sentences.append(f"{subject} does not differ significantly from {names}.")
    if ahead:
        names = _joined_names(ahead, "and")
        sentences.append(f"Head to head, it is significantly worse than {names}.")
    return " ".join(sentences)


def _joined_names(names: list[str], word: str) -> str:
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} more"]
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _cliques(ranks: list[float], reach: float) -> list[tuple[int, int]]:
    """The (first, last) positions of each maximal run of two or more ranks that span ≤ `reach`.

    `ranks` are the models' average ranks in increasing order. The runs are the bars of a critical
    difference diagram.
    """
    cliques: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = sum(other - rank <= reach for other in ranks) - 1
        if last > (cliques[-1][1] if cliques else 0) and last > first:
            cliques.append((first, last))
    return cliques


def _friedman(result: RankResult, test: Friedman) -> Paragraph:
    finding = "differ" if _significant(result, test.p_value) else "are not shown to differ"
    figures = f"Friedman's χ² {test.chi2:.2f}"
    if test.f is not None:
        figures += f", Iman-Davenport F {test.f:.2f}"
    method = "permutation p" if test.f_tie_corrected is None else "p"
    if test.chi2_tie_corrected > test.chi2 * (1 + 1e-9):
        figures += f"; allowing for ties, χ² {test.chi2_tie_corrected:.2f}"
    return Paragraph(
        f"As a whole the models {finding}: {figures}, {method} {p_value(test.p_value)}."
    )


def _pairs(result: RankResult, order: list[str]) -> ReportTable:
    def row(pair: RankedPair) -> tuple[str | Cell, ...]:
        names, wins, losses = (pair.a, pair.b), pair.sign.wins, pair.sign.losses
        if order.index(pair.a) > order.index(pair.b):
            names, wins, losses = names[::-1], losses, wins
        corrected = [] if pair.p_nemenyi is None else [pair.p_holm, pair.p_nemenyi]
        cells = [p_value(pair.sign.p_value), p_value(pair.wilcoxon.p_value)]
        marked = (
            Cell(p_value(p), "good" if _significant(result, p) else "plain") for p in corrected
        )
        return (*names, f"{wins}-{losses}-{pair.sign.ties}", *cells, *marked)

    pairs = sorted(result.pairs, key=lambda pair: sorted(map(order.index, (pair.a, pair.b))))
    header = ["model", "against", "W-L-T", "sign", "Wilcoxon"]
    note = "Wins, losses and ties, then each test's p-value."
    if result.friedman:
        header += ["Holm", "Nemenyi"]
        note += " The headline uses Holm's correction of Wilcoxon, and the diagram uses Nemenyi."
    if len(pairs) > _MOST_PAIRS_SHOWN:
        pairs = pairs[: len(order) - 1]
        note += f" --json has all {len(result.pairs):,} pairs."
    return ReportTable(header, [row(pair) for pair in pairs], "Head to head", note, "ll")
