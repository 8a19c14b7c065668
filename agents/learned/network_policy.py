"""A trained network as a function from observations to actions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.learned.model_file import PlainWeights, load_model
from bandit_envs.agents.learned.normalization import load_statistics
from bandit_envs.agents.learned.wrapping import FLAT, Wrapping
from bandit_envs.arrays import Bools, Floats


@dataclass
class NetworkPolicy:
    """This policy takes the output with the best score or, unless `deterministic`, draws one from their softmax.

    Without plain weights it loads the model by its path, so that an agent is pickled without anything of torch.
    """

    model_path: str
    wrapping: Wrapping
    weights: PlainWeights | None
    statistics_path: str | None = None
    deterministic: bool = True
    takes_masks: bool = False
    deviations: Floats | None = None  # A bet is the output itself, with noise of this size if it is sampled.

    def act(self, observations: Any, action_masks: Bools, rngs: list[Generator]) -> Any:
        return self.act_with_state(observations, None, None, action_masks, rngs)[0]

    def act_with_state(
        self, observations: Any, state: Any, episode_start: Any, action_masks: Bools, rngs: list[Generator]
    ) -> tuple[Any, Any]:
        """A batch's episodes all start in its first call."""
        scores, state = self._outputs(observations, len(rngs), state)
        if not np.isfinite(scores).all():
            raise ValueError(f"the network of {self.model_path} gives NaN or infinite scores")
        if self.wrapping.answers == "bet":
            noise = 0 if self.deviations is None else np.array([rng.normal(0, self.deviations) for rng in rngs])
            return scores + noise, state
        if self.wrapping.answers == "budget":  # A set network rates a stop even if it has never had one.
            scores = scores[:, : action_masks.shape[1] - 1]
        if not self.deterministic:  # This is the Gumbel-max trick.
            scores = scores + [rng.gumbel(size=scores.shape[1]) for rng in rngs]
        if self.wrapping.shield or self.takes_masks:
            scores = np.where(action_masks[:, : scores.shape[1]], scores, -np.inf)
        return scores.argmax(axis=1), state

    def _outputs(self, observations: Any, count: int, state: Any) -> tuple[Any, Any]:
        if self.wrapping.observation == FLAT:  # The keys go in the order of Gymnasium's FlattenObservation.
            observations = np.hstack([observations[key] for key in sorted(observations)])
        if self.statistics_path is not None:
            statistics = load_statistics(self.statistics_path, load_model(self.model_path))
            observations = statistics.normalize_obs(observations)
        if self.weights is not None:
            return self.weights.outputs(observations), None
        from bandit_envs.agents.learned import network

        return network.outputs(load_model(self.model_path).policy, observations, count, state)
