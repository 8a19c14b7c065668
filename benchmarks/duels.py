"""The duels that a verdict takes, and the time that a duel and a table of votes take."""

import tempfile
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from bandit_envs import Study, advise, evaluate
from bandit_envs.arms.preferences import ratings
from bandit_envs.game.pairs import as_matrix
from timing import Figure, cart_pole, compare, pulls_of

_INSTANCES = {  # Each has its arguments, its episodes, and the most duels that it may take.
    "10 arms, 35 Elo apart": ({"preferences": "ratings,gap=35"}, 2000, 2600),
    "50 arms, 35 to 400 Elo behind": ({"preferences": "ratings,gap=35,last=400", "n_arms": 50}, 1000, 12_700),
    "10 arms, the trap": ({"preferences": "trap"}, 2000, 3500),
}
_STUDIES = 400


def samples() -> Iterator[Figure]:
    """Delta is 0.05. These figures do not depend on the machine."""
    for name, (arguments, episodes, most) in _INSTANCES.items():
        race = evaluate("Duel-v0", "duel-race", episodes=episodes, jobs=1, **arguments).episodes
        rucb = evaluate("Duel-v0", "rucb", episodes=episodes // 10, jobs=1, **arguments).episodes
        note = (
            f" ± {race['samples'].sem():,.0f} ({(race['outcome'] != 'correct').sum()} wrong or undecided; rucb "
            f"{rucb['samples'].mean():,.0f} ± {rucb['samples'].sem():,.0f}; bound {race['lower_bound'].mean():,.0f})"
        )
        yield Figure(f"{name}: duels of duel-race", race["samples"].mean(), most, True, note)


def concurrency() -> Iterator[Figure]:
    """Each call takes equally long, and those in flight at the answer are paid for."""
    one, many = (np.array([_duels_paid(in_flight, seed) for seed in range(_STUDIES)]) for in_flight in (1, 16))
    ratio = many.mean() / one.mean()
    error = np.std(many - ratio * one, ddof=1) / np.sqrt(_STUDIES) / one.mean()
    note = f" ± {error:.3f} ({many.mean():,.0f} and {one.mean():,.0f})"
    yield Figure("10 arms, 35 Elo apart: duels with 16 in flight / with 1", ratio, 1.1, True, note)


def _duels_paid(in_flight: int, seed: int) -> int:
    """Each pair has its own stream of judgements, so that two runs with one seed meet the same luck."""
    chances = _chances(ratings(10).means)
    streams = np.random.default_rng(seed).spawn(chances.size)
    study = Study(map(str, range(len(chances))), by="duels", seed=seed)
    requests = deque(study.ask(in_flight))
    while requests:
        request = requests.popleft()
        first, second = int(request.first), int(request.second)
        low, high = sorted((first, second))
        low_wins = streams[low * len(chances) + high].random() < chances[low, high]
        study.tell(request, low_wins == (first == low))
        requests.extend(study.ask(in_flight - len(requests)))
    return study.result.samples


def speed() -> Iterator[Figure]:
    for n_arms, episodes in ((10, 200), (200, 5)):
        duels = pulls_of("Duel-v0", "duel-race", episodes, preferences="ratings,gap=35,last=400", n_arms=n_arms)
        duels()
        rate, ratio = compare(duels, cart_pole(), 3)
        note = f" ({1e6 / rate:.2g} microseconds each)"
        yield Figure(f"duel-race, {n_arms} arms: duels in a CartPole-v1 step", ratio, 1, note=note)
    votes = _votes(10**6, 200)
    prompts = np.random.default_rng(1).integers(len(votes), size=len(votes))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "votes.csv")
        for name, table in (("", votes), (", with prompts", votes.assign(question_id=prompts))):
            table.to_csv(path, index=False)
            for _ in range(3):  # The first calls run as plain Python, until they are worth compiling.
                advise(path)
            rate, ratio = compare(lambda: bool(advise(path).samples), lambda: bool(len(pd.read_csv(path))), 15)
            work = f"advice on a million votes among 200 models{name}: time / pandas.read_csv's"
            yield Figure(work, 1 / ratio, 3, True, f" ({1 / rate:.2f} s)")


def _votes(count: int, n_models: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    first = rng.integers(n_models, size=count)
    second = (first + rng.integers(1, n_models, size=count)) % n_models
    first_wins = rng.random(count) < _chances(ratings(n_models, last=400).means)[first, second]
    winners = np.where(rng.random(count) < 0.2, "tie", np.where(first_wins, "model_a", "model_b"))
    names = np.array([f"model-{number}" for number in range(n_models)])
    return pd.DataFrame({"model_a": names[first], "model_b": names[second], "winner": winners})


def _chances(of_pairs: np.ndarray) -> np.ndarray:
    return as_matrix(of_pairs, 1 - of_pairs, 0.5)
