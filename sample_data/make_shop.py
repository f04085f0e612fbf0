"""Writes a shop's related tables: its customers, orders, products and support tickets.

Run it from the repository's top folder: python -m sample_data.make_shop
"""

from pathlib import Path

import numpy as np
import pandas as pd

CUSTOMERS, PRODUCTS, TICKETS, DAYS = 600, 40, 900, 370
FIRST_DAY = np.datetime64("2024-01-01")
# The probability that an order is a customer's last, by whether its product is fragile.
LEAVING = {"no": 0.01, "yes": 0.3}


def draw_orders(customer: int, products: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """One customer's orders. They come at a steady rate of the customer's own, and then stop."""
    start, rate = rng.integers(DAYS - 90) * (rng.random() < 0.6), rng.gamma(3, 1 / 60)
    days = np.sort(rng.integers(start, DAYS, 1 + rng.poisson(rate * (DAYS - start))))
    bought = products.iloc[rng.integers(PRODUCTS, size=len(days))]
    is_last = rng.random(len(days)) < bought["fragile"].map(LEAVING).to_numpy()
    orders = pd.DataFrame(
        {
            "customer": customer,
            "day": FIRST_DAY + days,
            "product": bought["product"].to_numpy(),
            "amount": rng.gamma(3, 15, len(days)).round(2),
        }
    )
    return orders[is_last.cumsum() - is_last == 0]


def tables() -> dict[str, pd.DataFrame]:
    rng, ids = np.random.default_rng(0), 1001 + np.arange(CUSTOMERS)
    products = pd.DataFrame(
        {
            "product": [f"P{number:02}" for number in range(PRODUCTS)],
            "fragile": np.where(np.arange(PRODUCTS) % 4 == 0, "yes", "no"),
            "weight_kg": rng.gamma(2, 1, PRODUCTS).round(1),
        }
    )
    orders = pd.concat(draw_orders(customer, products, rng) for customer in ids)
    tickets = pd.DataFrame(
        {
            "customer": rng.choice(ids, TICKETS),
            "opened": FIRST_DAY + rng.integers(DAYS, size=TICKETS),
            "topic": rng.choice(["account", "billing", "question"], TICKETS),
        }
    )
    customers = pd.DataFrame(
        {
            "customer": ids,
            "age": rng.integers(18, 80, CUSTOMERS),
            "region": rng.choice(["east", "north", "south", "west"], CUSTOMERS),
        }
    )
    return {
        "shop/customers.csv": customers,
        "shop/orders.csv": orders.sort_values(["day", "customer"]),
        "shop/products.csv": products,
        "shop/tickets.csv": tickets.sort_values(["opened", "customer"]),
    }


if __name__ == "__main__":
    for name, table in tables().items():
        table.to_csv(Path(__file__).parent / name, index=False, lineterminator="\n")
