"""Compare two variants of a game with the control, by the share of players who come back, and write a page about it.

The players are simulated here. To use the Cookie Cats data, or any table like it:

    bandit-envs advise cookie_cats.csv --arm-column version --reward-column retention_7 --control gate_30 --out page
"""

import numpy as np
import pandas as pd

from bandit_envs.evaluation import advise

RETENTION = {"gate at 30": 0.19, "gate at 40": 0.182, "no gate": 0.21}
rng = np.random.default_rng(0)
versions = pd.Series(rng.choice(list(RETENTION), 140_000))
players = pd.DataFrame({"version": versions, "came_back": rng.random(len(versions)) < versions.map(RETENTION)})

# Looking every day does not raise the chance of a wrong verdict.
for day in range(1, 15):
    so_far = players.head(10_000 * day)
    advice = advise(so_far, epsilon=0.002, control="gate at 30")
    if advice.decided:
        break

advice = advise(so_far, epsilon=0.002, control="gate at 30", out="results/ab-test")
print(f"Day {day}: {advice.leader} leads. {advice.verdict}")
for version, (low, high) in advice.differences.items():
    print(f"{version}: {100 * low:+.1f} to {100 * high:+.1f} points against the control")
print("The page is results/ab-test/report.html")
