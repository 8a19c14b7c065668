import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import parallel_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score, get_scorer, get_scorer_names, make_scorer, zero_one_loss
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from bandit_envs.evaluation import RaceSearchCV, StudyWarning
from bandit_envs.evaluation.sklearn_search import _known_bounds, _Race
from bandit_envs.evaluation.verdict.goal import Goal

X, Y = load_iris(return_X_y=True)
GRID = {"gamma": [1000, 0.1, 100], "C": [1, 10]}
GROUPS = np.arange(len(Y)) % 6
WEIGHTS = 1.0 + np.arange(len(Y)) % 7


class Scripted(ClassifierMixin, BaseEstimator):
    """It has the given score on each fold, where a fold is one row. None makes the fit fail."""

    def __init__(self, scores=()):
        self.scores = scores

    def fit(self, X, y):
        (self.fold_,) = set(range(len(self.scores))) - set(X[:, 0])
        if self.scores[self.fold_] is None:
            raise ArithmeticError("the matrix is singular")
        return self

    def score(self, X, y):
        return self.scores[self.fold_]


def scripted(rows, kind=RaceSearchCV, **options):
    n_folds = len(rows[0])
    search = kind(Scripted(), {"scores": rows}, cv=KFold(n_folds), refit=False, **options)
    return search.fit(np.arange(n_folds)[:, None], np.zeros(n_folds))


def raced(table, seed, **goal):
    race = _Race(*table.shape, lambda cells: [table[cell] for cell in cells], Goal(bounds=(0, 1), **goal), jobs=1)
    race.run(seed)
    return np.nan_to_num(race.scores.mean(axis=1), nan=-np.inf).argmax()


def assert_like_a_grid_search(estimator, grid, data=(X, Y), params=None, bounds=None, **options):
    race = RaceSearchCV(estimator, grid, bounds=bounds, random_state=0, **options).fit(*data, **params or {})
    full = GridSearchCV(estimator, grid, **options).fit(*data, **params or {})
    assert (race.best_index_, race.best_score_, race.n_splits_) == (full.best_index_, full.best_score_, full.n_splits_)
    assert race.multimetric_ == full.multimetric_
    assert list(race.cv_results_) == [*full.cv_results_, "n_fits"]
    is_finished = race.cv_results_["n_fits"] == race.n_splits_
    for name, ours in race.cv_results_.items():
        if name.startswith("split"):
            assert np.all((ours == full.cv_results_[name]) | np.isnan(ours))
        elif name.startswith(("mean_t", "std_t")):
            assert ours == pytest.approx(np.where(is_finished, full.cv_results_[name], np.nan), nan_ok=True)
        elif name.startswith("param_"):
            assert (ours.dtype, ours.tolist()) == (full.cv_results_[name].dtype, full.cv_results_[name].tolist())
    assert race.score(*data) == full.score(*data)
    return race


def test_it_picks_as_a_grid_search_does_and_leaves_unpaid_folds_empty(capsys):
    race = assert_like_a_grid_search(SVC(), GRID, return_train_score=True, verbose=1)
    results = pd.DataFrame(race.cv_results_)
    assert race.n_fits_ == results.filter(regex=r"split\d_test").notna().sum(axis=None) == results.n_fits.sum() < 24
    assert set(results.rank_test_score[results.n_fits < 5]) == {(results.n_fits == 5).sum() + 1}
    assert f"Made {race.n_fits_} of the 30 fits" in capsys.readouterr().out
    assert pickle.loads(pickle.dumps(race)).decision_function(X).shape == (150, 3)
    assert (list(race.classes_), race.n_features_in_, hasattr(race, "predict_proba")) == ([0, 1, 2], 4, False)


def test_pipelines_swapped_steps_and_data_frames():
    pipeline = Pipeline([("scale", StandardScaler()), ("model", SVC())])
    grid = [{"model": [GaussianNB()], "scale": ["passthrough", PCA(1)]}, {"model__gamma": [0.1, 100]}]
    race = assert_like_a_grid_search(pipeline, grid, (pd.DataFrame(X, columns=list("abcd")), Y), cv=3)
    assert list(race.feature_names_in_) == list("abcd")


def test_groups_and_weights():
    params = {"groups": GROUPS, "sample_weight": WEIGHTS}
    assert_like_a_grid_search(SVC(), GRID, params=params, cv=GroupKFold(3))
    with sklearn.config_context(enable_metadata_routing=True):
        routed = SVC().set_fit_request(sample_weight=False).set_score_request(sample_weight=True)
        assert_like_a_grid_search(routed, GRID, params=params, cv=GroupKFold(3))


def test_a_precomputed_kernel_in_a_nested_cross_validation():
    searches = [kind(SVC(kernel="precomputed"), {"C": [1e-4, 1]}, cv=3) for kind in (RaceSearchCV, GridSearchCV)]
    ours, theirs = (cross_val_score(search, X @ X.T, Y, cv=2, error_score="raise") for search in searches)
    assert list(ours) == list(theirs)


def test_several_scores_race_on_the_one_that_refit_names():
    assert_like_a_grid_search(SVC(), GRID, scoring=["f1_macro", "r2"], refit="f1_macro", cv=3)

    def both(model, X, y):
        return {"right": model.score(X, y), "wrong": 1 - model.score(X, y)}

    assert_like_a_grid_search(SVC(), GRID, scoring=both, refit="wrong", cv=3, bounds=(0, 1))
    with pytest.raises(ValueError, match="refit must name one"):
        RaceSearchCV(SVC(), GRID, scoring=both, bounds=(0, 1)).fit(X, Y)
    with pytest.raises(ValueError, match="refit must name the score"):
        RaceSearchCV(SVC(), GRID, scoring=["accuracy", "f1_macro"], refit="f1").fit(X, Y)
    with pytest.warns(StudyWarning, match="every fold was fitted"):
        race = RaceSearchCV(SVC(), GRID, cv=2, refit=lambda results: 2).fit(X, Y)
    assert (race.best_index_, race.n_fits_) == (2, 12)


def test_without_a_target_and_with_two_jobs():
    with parallel_config("threading"):
        clusters = KMeans(n_init=1, random_state=0)
        race = assert_like_a_grid_search(clusters, {"n_clusters": [1, 2, 8]}, (X,), bounds=(-500, 0), cv=3, n_jobs=2)
    assert race.transform(X).shape == (150, 8)


@settings(max_examples=300)
@given(st.data(), st.integers(1, 7), st.integers(1, 4), st.integers(0, 99))
def test_ties_failures_and_scores_below_the_bounds_give_the_same_pick(data, n_candidates, n_folds, seed):
    """So few folds prove nothing by chance, so the pick is certain."""
    scores = st.sampled_from([1.0, 1.0, 1.0, 0.9, 0.8, 0.7, 0.1, 0.0, -3.0, np.nan])
    table = np.array([[data.draw(scores) for _ in range(n_folds)] for _ in range(n_candidates)])
    assert raced(table, seed) == np.nan_to_num(table.mean(axis=1), nan=-np.inf).argmax()


def test_an_exact_tie_on_many_folds_goes_to_the_first_but_for_delta():
    rng, runs, delta = np.random.default_rng(0), 100, 0.3
    table = np.array([rng.permutation(30) < 15 for _ in range(3)], float)
    wrong = np.mean([raced(table, seed, delta=delta) != 0 for seed in range(runs)])
    assert wrong <= delta + 2 * np.sqrt(delta * (1 - delta) / runs)


def test_an_epsilon_saves_fits_among_good_candidates():
    rows = [(0.96 + place / 1000,) * 5 for place in range(10)]
    assert scripted(rows, random_state=0, epsilon=0.05).n_fits_ < 30 < scripted(rows, random_state=0).n_fits_


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
@pytest.mark.parametrize("error_score", [np.nan, 0, -np.inf])
def test_a_failed_fit_scores_as_in_a_grid_search(error_score):
    rows = [(1.0, 1.0, 1.0, None), (0.2, 0.2, 0.2, 0.2), (0.1, 0.1, 0.1, 0.1)]
    with pytest.warns(FitFailedWarning, match=r"(?s)1 fits failed.*the matrix is singular"):
        race = scripted(rows, error_score=error_score, random_state=0)
    assert race.best_index_ == (0 if error_score == 0 else 1)


def test_a_fit_that_always_fails_names_the_cause():
    with pytest.raises(ValueError, match=r"(?s)^All the 4 fits failed.*ArithmeticError: the matrix is singular$"):
        scripted([(None, None), (None, None)])
    with pytest.raises(ArithmeticError):
        scripted([(None, None), (1, 1)], error_score="raise")


@pytest.mark.parametrize(
    ("search", "message"),
    [
        (RaceSearchCV(Ridge(), {"alpha": [1, 2]}), "no bounds are known for the score Ridge.score"),
        (RaceSearchCV(GaussianNB(), {}, scoring="neg_log_loss"), "no bounds are known for the score 'neg_log_loss'"),
        (RaceSearchCV(SVC(), {"gama": [1]}), "Invalid parameter 'gama'"),
        (RaceSearchCV(SVC(), []), "nothing to fit"),
        (RaceSearchCV(SVC(), GRID, delta=2), "delta must lie"),
        (RaceSearchCV(SVC(), GRID, bounds=(1, 0)), "bounds"),
        (RaceSearchCV(SVC(), GRID, error_score="rase"), "'error_score' parameter"),
    ],
)
def test_bad_input_is_named(search, message):
    with pytest.raises(ValueError, match=message):
        search.fit(X, Y)


def test_a_score_above_the_bounds_is_never_passed_over_in_silence():
    rows = [(50, 60), (70, 80)]
    with pytest.raises(ValueError, match="above the metric's usual range"):
        scripted(rows)
    with pytest.warns(StudyWarning, match="above bounds"):
        scripted(rows, bounds=(0, 55))


def test_the_bounded_scorers_are_known():
    unbounded = [name for name in get_scorer_names() if _known_bounds(get_scorer(name)) is None]
    words = ("error", "deviance", "d2_", "r2", "variance", "log_loss", "likelihood_ratio")
    assert [name for name in unbounded if not any(word in name for word in words)] == ["mutual_info_score"]
    assert _known_bounds(get_scorer("matthews_corrcoef")) == (-1, 1)
    assert _known_bounds(make_scorer(f1_score, average="macro")) == (0, 1)
    assert _known_bounds(make_scorer(zero_one_loss, greater_is_better=False)) == (-1, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "grid", "bounds"),
    [(GaussianNB(), {"var_smoothing": [1e-9, 0.1]}, None), (Ridge(), {"alpha": [0.1, 1]}, (0, 1))],
)
def test_it_passes_the_estimator_checks(estimator, grid, bounds):
    with warnings.catch_warnings(action="ignore"):
        check_estimator(RaceSearchCV(estimator, grid, cv=2, bounds=bounds, error_score="raise"))
