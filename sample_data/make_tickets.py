"""Writes a help desk's tickets, whose messages say who will get a refund.

Run it from the repository's top folder: python -m sample_data.make_tickets
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

# Each topic, with what it adds to the log odds of a refund.
TOPICS = {"arrived broken": 2.5, "charged twice": 2.0, "wrong size": 0.5, "how to": -2.0}
ITEMS = [
    "lamp",
    "kettle",
    "jacket",
    "printer",
    "chair",
    "blender",
    "tent",
    "router",
    "mirror",
    "backpack",
]
_SMALL_TALK = (
    "hello thanks please again today yesterday morning evening home office shop website account "
    "email phone friend sister neighbour gift weekend holiday parcel box receipt order number "
    "question help soon maybe really still just also quite very new old first second last"
)
SMALL_TALK = _SMALL_TALK.split()


def draw_tickets(rows: int, seed: int = 0) -> pd.DataFrame:
    """`chance` is the true probability of a refund. `agent_note` is written after the outcome."""
    rng = np.random.default_rng(seed)
    topic, price = rng.choice(list(TOPICS), rows), rng.lognormal(3.5, 0.6, rows).round(2)
    chance = expit(pd.Series(topic).map(TOPICS) + np.log(price) - 4.5)
    refunded = rng.random(rows) < chance

    def chatter() -> str:
        return " ".join(rng.choice(SMALL_TALK, rng.integers(3, 9)))

    messages = [f"{chatter()} {rng.choice(ITEMS)} {own}, {chatter()}" for own in topic]
    notes = [f"{chatter()}{', refund issued' * int(outcome)}" for outcome in refunded]
    columns = {"message": messages, "price": price, "agent_note": notes, "chance": chance}
    return pd.DataFrame(columns | {"refunded": np.where(refunded, "yes", "no")})


def tables() -> dict[str, pd.DataFrame]:
    return {"tickets.csv": draw_tickets(1000).drop(columns="chance")}


if __name__ == "__main__":
    for name, table in tables().items():
        table.to_csv(Path(__file__).with_name(name), index=False, lineterminator="\n")
