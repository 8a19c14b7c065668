"""The permutation-equivariant network as plain arrays, which play any number of arms without torch."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from bandit_envs.wrappers.arm_features import COLUMNS

GAIN = 3.0  # It scales the outputs, so that a small step of training moves a logit far enough.
Array = NDArray[np.floating[Any]]


class Weights(NamedTuple):
    """Model files hold them by these names. A matrix has a row for each of its inputs."""

    embed: Array
    embed_bias: Array
    own: Array
    shared: Array
    shared_bias: Array
    score: Array
    linear: Array
    stop_hidden: Array
    stop_hidden_bias: Array
    stop: Array
    stop_bias: Array

    def rate(self, arms: Array) -> tuple[Array, Array]:
        """Return each arm's score and each episode's log odds of a stop, from the episodes' `ArmFeatures`.

        Every product is of one episode's matrix, so that its last bits do not depend on the other episodes.
        """
        embedded = np.tanh(arms @ self.embed + self.embed_bias)
        mean = np.full((1, arms.shape[1]), 1 / arms.shape[1], np.float32) @ embedded
        context = np.concatenate([mean, embedded.max(axis=1, keepdims=True)], axis=2)
        hidden = np.tanh(embedded @ self.own + (context @ self.shared + self.shared_bias))
        scores = hidden @ self.score + arms @ self.linear
        stops = np.tanh(context @ self.stop_hidden + self.stop_hidden_bias) @ self.stop + self.stop_bias
        return GAIN * scores[..., 0], GAIN * stops[:, 0, 0]

    def outputs(self, arms: Array) -> Array:
        """Return the logits of the arms and of the stop, as in training."""
        scores, stops = self.rate(arms)
        return np.column_stack([log_softmax(scores, axis=1), stops])

    def arrays(self) -> dict[str, Array]:
        return self._asdict()

    def check_shapes(self) -> None:
        self.rate(np.zeros((1, 2, COLUMNS), np.float32))
