"""Writes churn.csv, a simulated table whose best possible scores are known, and prints them.

Run it from the repository's top folder: python -m sample_data.make_churn
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import entr, expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

ROWS = 2_000
TABLE_SEED, TRAINING_SEED, CEILING_SEED = 0, 1, 2

PAYMENTS = ["card", "bank_transfer", "invoice"]
# Gender has no part in churn, but it shifts how people pay, which does: payment is its proxy.
PAYMENT_SHARES = {"female": [0.25, 0.15, 0.60], "male": [0.55, 0.30, 0.15]}
CONTRACT_EFFECTS = {"monthly": 0.9, "one_year": -0.5, "two_year": -1.6}
# The linear model never sees support_calls, so `suboptimality` has something to find.
LINEAR_INPUTS = ["tenure_months", "monthly_charge", "contract", "payment"]
TREE_INPUTS = [*LINEAR_INPUTS, "support_calls", "region", "age", "paperless"]


def draw_inputs(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    gender = rng.choice(list(PAYMENT_SHARES), rows)
    payment = np.where(
        gender == "female",
        rng.choice(PAYMENTS, rows, p=PAYMENT_SHARES["female"]),
        rng.choice(PAYMENTS, rows, p=PAYMENT_SHARES["male"]),
    )
    tenure = np.ceil(72 * rng.beta(1.1, 1.7, rows)).astype(int)
    days_ago = pd.to_timedelta(30 * tenure + rng.integers(0, 365, rows), unit="D")
    calls = pd.Series(rng.poisson(1.4, rows), dtype="Int64")
    age = pd.Series(18 + rng.binomial(62, rng.beta(2.5, 3.5, rows)), dtype="Int64")
    return pd.DataFrame(
        {
            "customer_id": [f"C{number:07d}" for number in rng.choice(10**7, rows, replace=False)],
            "tenure_months": tenure,
            "monthly_charge": (20 + 100 * rng.beta(2, 2.2, rows)).round(2),
            "contract": rng.choice(list(CONTRACT_EFFECTS), rows, p=[0.55, 0.25, 0.20]),
            "payment": payment,
            "support_calls": calls.mask(rng.random(rows) < 0.06),
            "region": rng.choice(["north", "east", "south", "west"], rows),
            "paperless": rng.random(rows) < 0.6,
            "signup_date": pd.Timestamp("2025-06-30") - days_ago,
            "age": age.mask(rng.random(rows) < 0.03),
            "gender": gender,
        }
    )


def chance_of_churn(inputs: pd.DataFrame) -> np.ndarray:
    """The true law. It reads only what the table shows, so no model can beat it."""
    # A blank means that the customer has no support account, which carries signal of its own.
    calls = (0.75 * inputs["support_calls"].astype(float).clip(upper=5)).fillna(0.3)
    price_effect = np.where(inputs["contract"] == "monthly", 1.1, 0.2)
    log_odds = (
        -3.7
        + inputs["contract"].map(CONTRACT_EFFECTS)
        + 3.0 * np.exp(-inputs["tenure_months"] / 14)
        + price_effect * (inputs["monthly_charge"] - 68) / 22
        + 1.4 * (inputs["payment"] == "invoice")
        + calls
    )
    return expit(log_odds.to_numpy(dtype=float))


def draw_customers(seed: int, rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    inputs = draw_inputs(rng, rows)
    return inputs.assign(churn=np.where(rng.random(rows) < chance_of_churn(inputs), "yes", "no"))


def with_predictions(customers: pd.DataFrame) -> pd.DataFrame:
    """Add two models' probabilities of yes. Both learn from other customers than these."""
    training = draw_customers(TRAINING_SEED, 4_000)
    linear = make_pipeline(StandardScaler(), LogisticRegression())
    trees = HistGradientBoostingClassifier(max_depth=3, learning_rate=0.06, random_state=0)

    def predicted(model, columns: list[str]) -> np.ndarray:
        seen, unseen = (pd.get_dummies(t[columns]).astype(float) for t in (training, customers))
        return model.fit(seen, training["churn"] == "yes").predict_proba(unseen)[:, 1].round(4)

    return customers.assign(
        model_linear=predicted(linear, LINEAR_INPUTS), model_trees=predicted(trees, TREE_INPUTS)
    )


def true_ceiling(rows: int = 2_000_000) -> dict[str, float]:
    """What the true law scores, averaged over `rows` fresh customers."""
    chance = chance_of_churn(draw_inputs(np.random.default_rng(CEILING_SEED), rows))
    log_loss = np.mean(entr(chance) + entr(1 - chance))
    entropy = entr(chance.mean()) + entr(1 - chance.mean())
    # Each customer counts as a churner and as a stayer, in proportion to the chances.
    outcomes, weights = np.repeat([1, 0], rows), np.r_[chance, 1 - chance]
    return {
        "accuracy": np.maximum(chance, 1 - chance).mean(),
        "auc": roc_auc_score(outcomes, np.tile(chance, 2), sample_weight=weights),
        "log_loss": log_loss,
        "mutual_information": entropy - log_loss,
    }


if __name__ == "__main__":
    table = with_predictions(draw_customers(TABLE_SEED, ROWS))
    table.to_csv(Path(__file__).with_name("churn.csv"), index=False, lineterminator="\n")
    for name, figure in true_ceiling().items():
        print(f"{name:20}{figure:.3f}")
