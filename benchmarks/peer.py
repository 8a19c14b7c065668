"""Our top-two against that of the package best-arm, which pins an old NumPy and so gets a venv of its own."""

import subprocess
import tempfile
import time
import venv
from collections.abc import Iterator
from pathlib import Path

from timing import Figure, pulls_of

# It has no limit on its pulls, so its own stopping test is run as usual and then overruled.
_PEER = """
import time
from best_arm import NormalEnvironment
from best_arm.algorithms.top_two import TopTwoBAI
from best_arm.stopping_conditions import TopTwoStoppingCondition

class Limited(TopTwoStoppingCondition):
    def should_stop(self, counts, *rest):
        return super().should_stop(counts, *rest) or counts.sum() >= 2000

class Power(NormalEnvironment):
    def _generate_means(self, n_arms, kind):
        return [1 - (arm / n_arms) ** 0.6 for arm in range(n_arms)]

agent = TopTwoBAI(
    Power(1000, "power", 0.5), 0.05, stopping_condition=Limited(), beta=0.5, leader_type="EB", challenger_type="TCI"
)
started = time.process_time()
agent.run()
print((agent.n - 1000) / (time.process_time() - started))
"""


def top_two() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True)
        python = Path(folder, "bin/python")
        subprocess.run([python, "-m", "pip", "install", "best-arm==0.1.1"], check=True, capture_output=True)
        theirs = float(subprocess.check_output([python, "-c", _PEER], cwd=folder).split()[-1])
    ours = pulls_of("BestArm-v0", "top-two,sampler=eb-tci", 10, n_arms=1000)
    ours()
    started = time.process_time()
    yield Figure(
        "top-two (EB-TCI), 1,000 arms: pulls / best-arm 0.1.1's", ours() / (time.process_time() - started) / theirs, 1
    )
