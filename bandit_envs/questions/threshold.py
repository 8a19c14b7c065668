"""Which arms' means are above a threshold?"""

from collections.abc import Mapping
from typing import Any, ClassVar

from bandit_envs.questions.encodings import ArmSubset
from bandit_envs.questions.registry import ids_that_take
from bandit_envs.questions.sides import Sides


class Threshold(Sides):
    name = "threshold"
    env_id = "Threshold-v0"
    encoding = ArmSubset()
    needs_threshold_within_bounds = True
    easy_instance: ClassVar[Mapping[str, Any]] = {"means": [0.9, 0.8, 0.1], "threshold": 0.5}

    def answer_size(self, n_arms: int, k: Any) -> int:
        if k is not None:
            raise ValueError(f"{self.env_id} names any number of arms and takes no k; {ids_that_take('k')} does")
        return n_arms
