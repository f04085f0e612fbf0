"""Whether each text says as much of the target as the baseline's did, from as many rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kxray.core import Estimate
from kxray.drift.findings import Code, Finding
from kxray.drift.joint import read_scores
from kxray.drift.record import CurvePoint
from kxray.stats.information import generalized_r2

# Judgements, which benchmarks/text.py checks. The intervals must be this factor apart.
_APART = 1.5
_NOTABLE = 0.02  # nats
_HIDDEN = 12  # nats in all, below which a loss is within what unrelated text leaves room for


@dataclass(frozen=True)
class TextSignal:
    """In nats, on `rows` rows of each table. `whole` is that of all the baseline's."""

    name: str
    rows: int
    then: Estimate
    now: Estimate
    whole: Estimate

    @property
    def is_blind_spot(self) -> bool:
        """Whether it matters, and yet could be scrambled unnoticed."""
        return self.whole.low > _NOTABLE and self.then.low < max(_HIDDEN / self.rows, _NOTABLE)

    def finding(self) -> Finding | None:
        then, now = self.then, self.now
        code: Code
        if then.low > max(_APART * now.high, _NOTABLE):
            code, news = "lost_signal", "has lost signal, as if joined to the wrong rows"
        elif now.low > _APART * then.high + _NOTABLE:
            code, news = "gained_signal", "has gained signal, as with a leak"
        else:
            return None
        before, after = generalized_r2(then.value), generalized_r2(now.value)
        message = (
            f"'{self.name}' {news}: on {self.rows:,} rows its words explained {before:.1%} of the "
            f"target, and now explain {after:.1%}."
        )
        size = abs(now.value - then.value) / max(now.value, then.value)
        return Finding(code, (self.name,), message, size, None)


def text_signals(curve: Sequence[CurvePoint], now: CurvePoint) -> Iterator[TextSignal]:
    for name, then in read_scores(curve, now.rows, "texts").items():
        if name in now.texts:
            figures = then, Estimate(*now.texts[name]), Estimate(*curve[-1].texts[name])
            yield TextSignal(name, now.rows, *figures)
