"""How the time of a live study grows with its arms, and its time and memory with the cells paid."""

import time
import timeit
import tracemalloc
from collections.abc import Callable, Iterator

import numpy as np

from bandit_envs.evaluation import Study, find_best
from timing import Figure, Work, relative_rate

Job = Callable[[], Callable[[], None]]  # sets a study up, and returns what pays for its cells


def find_best_growth() -> Iterator[Figure]:
    ratio = relative_rate(_finding_among(1000), _finding_among(10_000), repeats=3)
    yield Figure("find_best, 10,000 arms: time / that of 1,000", ratio, 15, at_most=True)
    yield from _shared_items()


def _shared_items() -> Iterator[Figure]:
    """With 200 arms. Setting up reads each item once, so it is measured apart."""
    for agent in ("lockstep-race", "paired-race"):
        small = _paying(agent, n_items=5000, cells=10_000)
        large = _paying(agent, n_items=50_000, cells=10_000)
        long = _paying(agent, n_items=50_000, cells=100_000)
        ratios = {
            "10,000 cells of 50,000 items: time / that of 5,000 items": (_time(large) / _time(small), 1.5),
            "10,000 cells of 50,000 items: memory / that of 5,000 items": (_memory(large) / _memory(small), 1.5),
            "50,000 items, 100,000 cells: time / that of 10,000": (_time(long) / _time(large), 15),
            "50,000 items, 100,000 cells: memory / that of 10,000": (_memory(long) / _memory(large), 15),
        }
        for work, (ratio, target) in ratios.items():
            yield Figure(f"{agent}, live, {work}", ratio, target, at_most=True)
    ratio = relative_rate(_setting_up(2), _setting_up(200), repeats=3)
    yield Figure("Study on 50,000 items, setting up 200 arms: time / that of 2", ratio, 1.5, at_most=True)


def _setting_up(n_arms: int) -> Work:
    def work() -> float:
        Study(map(str, range(n_arms)), items=range(50_000), bounds=(0, 1))
        return 1

    return work


def _paying(agent: str, n_items: int, cells: int) -> Job:
    """The arms are tied, so the study spends its whole budget."""

    def set_up() -> Callable[[], None]:
        rng = np.random.default_rng(0)
        study = Study(map(str, range(200)), items=range(n_items), bounds=(0, 1), agent=agent, budget=cells)

        def pay() -> None:
            while request := study.ask():
                study.item(request)
                study.tell(request, rng.random() < 0.5)
            assert study.result.samples == cells

        return pay

    return set_up


def _time(job: Job) -> float:
    return min(timeit.timeit(job(), timer=time.process_time, number=1) for _ in range(2))


def _memory(job: Job) -> int:
    pay = job()
    tracemalloc.start()
    pay()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def _finding_among(n_arms: int) -> Work:
    def work() -> float:
        rng = np.random.default_rng(0)
        arms = dict.fromkeys(map(str, range(n_arms)), lambda: rng.random() < 0.1)
        arms["0"] = lambda: rng.random() < 0.9
        find_best(arms, bounds=(0, 1))
        return 1

    return work
