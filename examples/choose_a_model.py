"""Choose among scikit-learn models by racing their losses, one held-out example at a time.

A pull scores one model on one example that is drawn at random, so the guarantee is about the error rate on the whole
held-out set. A score that is already known is not paid for again, so the race never costs more than scoring everything.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from bandit_envs import find_best

MODELS = {
    "support vectors": SVC(gamma=0.001),
    "nearest neighbours": KNeighborsClassifier(15),
    "nearest centroid": NearestCentroid(),
    "ridge": RidgeClassifier(),
    "Gaussian naive Bayes": GaussianNB(),
    "Bernoulli naive Bayes": BernoulliNB(),
    **{f"tree of depth {depth}": DecisionTreeClassifier(max_depth=depth, random_state=0) for depth in (2, 4, 6, 10)},
}

images, digits = load_digits(return_X_y=True)
images = images[:, images.std(axis=0) > 1]  # the border's pixels hardly ever change
train_x, test_x, train_y, test_y = train_test_split(images, digits, train_size=400, random_state=0)
for model in MODELS.values():
    model.fit(train_x, train_y)
rng = np.random.default_rng(0)


@cache
def loss(name: str, example: int) -> float:
    return float(MODELS[name].predict(test_x[[example]])[0] != test_y[example])


def sampler(name: str) -> Callable[[], float]:
    return lambda: loss(name, int(rng.integers(len(test_y))))


result = find_best({name: sampler(name) for name in MODELS}, bounds=(0, 1), minimize=True, epsilon=0.02)
paid, everything = loss.cache_info().currsize, len(MODELS) * len(test_y)
print(f"{result.outcome}: {result.answer} is within 0.02 of the lowest error rate, with 95% confidence.")
print(f"It took {paid:,} of {everything:,} evaluations, which saves {1 - paid / everything:.0%}.")

errors = {name: 1 - model.score(test_x, test_y) for name, model in MODELS.items()}
print(f"Scoring everything agrees: {errors[result.answer] <= min(errors.values()) + 0.02}.")
