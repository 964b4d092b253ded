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


def policies(random, rows):
    """Claims are Poisson and their sizes gamma, so the cost for each year of cover is Tweedie."""
    exposure = random.uniform(0.2, 1, rows).round(2)
    age = random.integers(18, 80, rows)
    zone = random.choice(3, rows, p=[0.45, 0.2, 0.35])
    power = random.integers(4, 13, rows)
    rate = np.exp(-0.9 - 0.015 * age + 0.08 * power + np.array([0, -0.5, -0.25])[zone])
    claims = random.poisson(exposure * rate)
    return pd.DataFrame(
        {
            "age": age,
            "zone": np.array(["city", "country", "town"])[zone],
            "power": power,
            "exposure": exposure,
            "claims": claims,
            "premium": (random.gamma(2 * claims, 900 * np.sqrt(rate)) / exposure).round(),
        }
    )


def stores(random, count=60, years=8):
    """Half of the stores get a loyalty scheme from the fifth year, which adds 4 to their sales."""
    store, year = np.divmod(np.arange(count * years), years)
    scheme = (store % 2 == 0) & (year >= 4)
    staff = random.poisson(12, count)[store] + random.integers(-2, 3, len(store))
    levels = random.normal(100, 15, count)[store] + random.normal(0, 3, years)[year]
    sales = levels + 4 * scheme + 1.5 * staff + random.normal(0, 4, len(store))
    names = [f"S{number + 1:02d}" for number in store]
    return pd.DataFrame(
        {"store": names, "year": 2019 + year, "scheme": scheme * 1, "staff": staff, "sales": sales.round(1)}
    )


def demand(random, weeks):
    """Weekly demand rises in the cold, and remembers the week before."""
    temperature = 11 - 8 * np.cos(2 * np.pi * np.arange(weeks) / 52) + random.normal(0, 2.5, weeks)
    level = [500.0]
    for degrees in temperature[1:]:
        level.append(300 + 0.5 * level[-1] - 6 * degrees + random.normal(0, 15))
    week = pd.date_range("2021-01-04", periods=weeks, freq="7D")
    return pd.DataFrame({"week": week, "temperature": temperature.round(1), "demand": np.round(level)})


def main():
    random = np.random.default_rng(2027)
    tables = {"promotions": promotions(random, 600), "homes": homes(random, 800), "loans": loans(random, 3000)}
    nights = {f"nightly/night-{night}": promotions(random, 600) for night in range(1, 8)}
    # From the sixth night, radio spend arrives in other units.
    for night in (6, 7):
        nights[f"nightly/night-{night}"]["Radio"] *= 1000
    weekly = demand(random, 312)
    tables |= {
        "policies": policies(random, 6000),
        "stores": stores(np.random.default_rng(7)),
        "demand": weekly[:260],
        "demand-later": weekly[260:],
    }
    (HERE / "nightly").mkdir(exist_ok=True)
    for name, table in (tables | nights).items():
        table.to_csv(HERE / f"{name}.csv", index=False, float_format="%.10g", lineterminator="\n")


if __name__ == "__main__":
    main()
