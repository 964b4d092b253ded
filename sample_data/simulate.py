"""Write the sample files. Everything in them is simulated: python sample_data/simulate.py"""

from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent


def promotions(random, rows):
    """Sales follow the TV tier and radio spend. Social spend tracks radio, and adds nothing of its own."""
    tier = random.choice(3, rows, p=[0.35, 0.35, 0.3])
    radio = random.gamma(6, 1.6 + 1.1 * tier)
    return pd.DataFrame(
        {
            "Promotion": [f"P{number:04d}" for number in range(1, rows + 1)],
            "TV": np.array(["Low", "Medium", "High"])[tier],
            "Radio": radio.round(2),
            "Social Media": (0.16 * radio + random.gamma(3, 0.9, rows)).round(2),
            "Season": random.choice(["Spring", "Summer", "Autumn", "Winter"], rows),
            "Sales": (60 + 70 * tier + 3 * radio + random.normal(0, 24, rows)).round(1),
        }
    )


def homes(random, rows):
    """Prices are multiplicative, so a model of the raw price has a curve and a fan in its residuals."""
    area = random.lognormal(4.7, 0.38, rows)
    age = random.integers(0, 90, rows)
    district = random.choice(4, rows, p=[0.2, 0.3, 0.3, 0.2])
    log_price = 1.0 + 1.0 * np.log(area) - 0.006 * age + np.array([0.55, 0.2, -0.1, 0.0])[district]
    return pd.DataFrame(
        {
            "area": area.round(),
            "rooms": np.maximum(1, area / 28 + random.normal(0, 0.7, rows)).round(),
            "age": age,
            "district": np.array(["Centre", "Harbour", "North", "West"])[district],
            "price": np.exp(log_price + random.normal(0, 0.15, rows)).round(1),
        }
    )


def loans(random, rows):
    income = random.lognormal(10.7, 0.45, rows)
    utilisation = random.beta(2, 3, rows)
    late = random.poisson(0.3 + 0.8 * utilisation)
    purpose = random.choice(4, rows, p=[0.3, 0.25, 0.35, 0.1])
    log_odds = 7.4 - 1.0 * np.log(income) + 3 * utilisation + 0.55 * late + np.array([0, -0.3, 0.3, 0.7])[purpose]
    return pd.DataFrame(
        {
            "income": income.round(-2).astype(int),
            "utilisation": utilisation.round(3),
            "late_payments": late,
            "age": random.integers(21, 70, rows),
            "purpose": np.array(["car", "home", "refinance", "venture"])[purpose],
            "default": np.where(random.random(rows) < 1 / (1 + np.exp(-log_odds)), "yes", "no"),
        }
    )


def main():
    random = np.random.default_rng(2027)
    tables = {"promotions": promotions(random, 600), "homes": homes(random, 800), "loans": loans(random, 3000)}
    nights = {f"nightly/night-{night}": promotions(random, 600) for night in range(1, 8)}
    # From the sixth night, radio spend arrives in other units.
    for night in (6, 7):
        nights[f"nightly/night-{night}"]["Radio"] *= 1000
    (HERE / "nightly").mkdir(exist_ok=True)
    for name, table in (tables | nights).items():
        table.to_csv(HERE / f"{name}.csv", index=False, float_format="%.10g", lineterminator="\n")


if __name__ == "__main__":
    main()
