"""Compare two variants of a game with the control, by the share of players who come back, and write a page about it.

The players are simulated here. To use the Cookie Cats data, or any table like it:

    bandit-envs advise cookie_cats.csv --arm-column version --reward-column retention_7 --control gate_30 --out page
"""

import numpy as np
import pandas as pd

from bandit_envs import advise

RETENTION = {"gate at 30": 0.19, "gate at 40": 0.182, "no gate": 0.21}
rng = np.random.default_rng(0)


def players_of(day: pd.Timestamp, split: list[float]) -> pd.DataFrame:
    """Simulate a day's new players. Those who join at a weekend come back more often, whatever their version."""
    versions = pd.Series(rng.choice(list(RETENTION), 10_000, p=split))
    chances = versions.map(RETENTION) + 0.05 * (day.day_of_week >= 5)
    return pd.DataFrame({"day": day, "version": versions, "came_back": rng.random(len(versions)) < chances})


# The versions are compared within days, so neither the ramp nor a look every day raises the chance of a wrong verdict.
days = []
for day in pd.date_range("2026-05-06", periods=14):
    days.append(players_of(day, split=[0.9, 0.05, 0.05] if len(days) < 3 else [0.4, 0.3, 0.3]))
    if advise(pd.concat(days), epsilon=0.002).decided:
        break

advice = advise(pd.concat(days), epsilon=0.002, control="gate at 30", out="results/ab-test")
print(f"Day {len(days)}: {advice.leader} leads. {advice.verdict}")
for version, (low, high) in advice.differences.items():
    print(f"{version}: {100 * low:+.1f} to {100 * high:+.1f} points against the control")
print("The page is results/ab-test/report.html")
