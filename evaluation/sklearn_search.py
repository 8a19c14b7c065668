"""scikit-learn's grid search as a race, in which the candidates are a study's arms and the folds its items."""

import numbers
import re
import time
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from joblib import effective_n_jobs
from scipy.stats import rankdata
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils import Tags, check_random_state, get_tags, indexable
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.parallel import Parallel, delayed

from bandit_envs.arrays import Bools, Floats
from bandit_envs.evaluation.journal.history import StudyWarning
from bandit_envs.evaluation.study.study import Study
from bandit_envs.evaluation.verdict.goal import Goal

Cell = tuple[int, int]  # It names a candidate and a fold.

_SHARES = (
    "accuracy_score average_precision_score balanced_accuracy_score brier_score_loss completeness_score f1_score "
    "fbeta_score fowlkes_mallows_score hamming_loss homogeneity_score jaccard_score "
    "label_ranking_average_precision_score label_ranking_loss ndcg_score normalized_mutual_info_score precision_score "
    "rand_score recall_score roc_auc_score top_k_accuracy_score v_measure_score zero_one_loss"
)
_CORRELATIONS = "adjusted_mutual_info_score adjusted_rand_score cohen_kappa_score matthews_corrcoef"
_BOUNDS_OF_METRICS = dict.fromkeys(_SHARES.split(), (0.0, 1.0)) | dict.fromkeys(_CORRELATIONS.split(), (-1.0, 1.0))
# A scorer shows its metric and its sign in public only through its repr.
_SCORER = re.compile(r"make_scorer\((?P<metric>\w+)(?P<negated>, greater_is_better=False)?[,)]")
_ROUNDING = 1e-9  # This is a share of the bounds' width.
_FITS_FOR_EACH_JOB = 4  # With fewer in a batch, workers wait for one another. With more, unneeded fits are paid.


class RaceSearchCV(GridSearchCV):
    """A `GridSearchCV` that stops fitting a candidate once it cannot win. It needs the `sklearn` extra.

    With probability 1 - `delta`, it picks what `GridSearchCV` would pick on the same folds, or a candidate whose mean
    score is within `epsilon` of that one's. It has all the methods and attributes of `GridSearchCV`.

    Args:
        estimator: The estimator or pipeline to tune.
        param_grid: A dict from each parameter's name to its values, or a list of such dicts.
        scoring: The score to maximise, as for `GridSearchCV`. Of several, the one that `refit` names is raced.
        n_jobs: The number of fits that run at once.
        refit: Whether to fit the best candidate on all the data. With several scores, it is the name of one. A
            function needs every score, so all folds are then fitted.
        cv: The folds, as for `GridSearchCV`.
        verbose: 1 prints the number of fits, and 2 also a line for each.
        pre_dispatch: The most fits that wait for a worker.
        error_score: The score of a fit that fails, or "raise". With NaN, one failure rules a candidate out.
        return_train_score: Whether `cv_results_` also has the scores on the training rows.
        delta: The allowed chance of another pick.
        epsilon: How far the pick's mean score may be below the best.
        bounds: The lowest and the highest score of a fold. They are known for accuracy, F1, ROC AUC and other bounded
            metrics. The race clips scores to them. No score should be above the upper one. The lower one is only a
            level that the best candidate is expected to reach, and the higher it is, the more fits are saved.
        random_state: Seeds the order in which the folds are fitted.

    Attributes:
        n_fits_: The number of fits that were made, without the refit.
        cv_results_: As for `GridSearchCV`, and with each candidate's number of fits as `n_fits`. A fold that was not
            fitted has NaN. So has the mean of a candidate that lacks a fold, which ranks last.

    Example:
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.svm import SVC
        >>> from bandit_envs.evaluation import RaceSearchCV
        >>> search = RaceSearchCV(SVC(), {"gamma": [0.1, 100, 1000]}).fit(*load_iris(return_X_y=True))
        >>> search.best_params_, search.n_fits_ < 15
        ({'gamma': 0.1}, True)
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        delta: float = 0.05,
        epsilon: float = 0.0,
        bounds: tuple[float, float] | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            estimator,
            param_grid,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.delta = delta
        self.epsilon = epsilon
        self.bounds = bounds
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Race the candidates over the folds, and refit the best. It takes what `GridSearchCV.fit` takes."""
        has_several_scores = isinstance(self.scoring, list | tuple | set | dict)
        if callable(self.refit) or (has_several_scores and not isinstance(self.refit, str)):
            return self._fit_every_fold(X, y, params)
        candidates = list(ParameterGrid(self.param_grid))
        scorers = self._scorers()
        goal = self._goal(scorers[self.refit] if has_several_scores else scorers, candidates)
        X, y = indexable(X, y)
        split_params, refit_params, fold_params = self._routed(params)
        folds = list(check_cv(self.cv, y, classifier=is_classifier(self.estimator)).split(X, y, **split_params))
        if not (candidates and folds):
            raise ValueError(f"there is nothing to fit: {len(candidates)} candidates and {len(folds)} folds")
        fits: dict[Cell, _Fit] = {}
        with Parallel(n_jobs=self.n_jobs, pre_dispatch=self.pre_dispatch) as parallel:

            def scores_of(cells: list[Cell]) -> list[float]:
                searches = (self._search_of_one(candidates[row], folds[fold]) for row, fold in cells)
                made = parallel(delayed(_fit_once)(search, X, y, fold_params) for search in searches)
                fits.update(zip(cells, made, strict=True))
                return [self._raced_score(fits[cell], candidates[cell[0]], cell[1], goal) for cell in cells]

            race = _Race(len(candidates), len(folds), scores_of, goal, effective_n_jobs(self.n_jobs))
            race.run(seed=int(check_random_state(self.random_state).randint(2**31 - 1)))
        self._report_on(fits, race.scores, goal)
        self.scorer_, self.n_splits_, self.n_fits_ = scorers, len(folds), len(fits)
        self.multimetric_ = any(fit.has_several_scores for fit in fits.values())
        self.cv_results_ = _results(candidates, len(folds), fits, self.error_score)
        self._keep_the_best(X, y, refit_params)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = get_tags(self.estimator).target_tags.multi_output
        return tags

    def _fit_every_fold(self, X: Any, y: Any, params: dict[str, Any]) -> Self:
        super().fit(X, y, **params)
        warnings.warn("refit names no one score to race on, so every fold was fitted", StudyWarning, stacklevel=3)
        self.cv_results_["n_fits"] = np.full(len(self.cv_results_["params"]), self.n_splits_)
        self.n_fits_ = int(self.cv_results_["n_fits"].sum())
        return self

    def _scorers(self) -> Any:
        """Return the scorer or, if there are several, each by its name."""
        scorer = check_scoring(self.estimator, self.scoring)
        if not isinstance(self.scoring, list | tuple | set | dict):
            return scorer
        named = self.scoring if isinstance(self.scoring, dict) else {name: name for name in self.scoring}
        if self.refit not in named:
            raise ValueError(f"refit must name the score to race on, one of {list(named)}, not {self.refit!r}")
        return {name: check_scoring(self.estimator, scoring) for name, scoring in named.items()}

    def _goal(self, scorer: Any, candidates: list[dict[str, Any]]) -> Goal:
        """Setting each candidate's parameters also refuses a misspelt one before anything is fitted."""
        are_classifiers = [is_classifier(self._estimator_with(candidate)) for candidate in candidates]
        bounds = self.bounds
        if bounds is None and self.scoring is None and all(are_classifiers):
            bounds = (0.0, 1.0)  # A classifier's own score is its accuracy.
        elif bounds is None:
            bounds = _known_bounds(scorer)
        if bounds is None:
            raise ValueError(
                f"no bounds are known for the score {self.scoring or scorer!r}, and a race needs them. Give "
                "bounds=(low, high), where no score is above high and the best candidate should reach low: "
                "(0, 1) for R², or (-100, 0) for a negated error that should stay below 100"
            )
        return Goal(bounds=bounds, delta=self.delta, epsilon=self.epsilon)

    def _routed(self, params: dict[str, Any]) -> tuple[Mapping[str, Any], Mapping[str, Any], Mapping[str, Any]]:
        """Return the parameters for the splitter, those for the refit, and those for the search of one fold."""
        if not get_config()["enable_metadata_routing"]:
            others = {name: value for name, value in params.items() if name != "groups"}
            return {"groups": params.get("groups")}, others, others
        routed = process_routing(self, "fit", **params)
        used = self._search_of_one({}, ()).get_metadata_routing().consumes("fit", params)
        return routed.splitter.split, routed.estimator.fit, {name: params[name] for name in used}

    def _search_of_one(self, candidate: dict[str, Any], fold: Any) -> GridSearchCV:
        """`GridSearchCV` makes each fit itself, so kernels, weights and scorers are treated exactly as it does."""
        return GridSearchCV(
            self.estimator,
            {name: [value] for name, value in candidate.items()},
            scoring=self.scoring,
            n_jobs=1,
            refit=False,
            cv=[fold],
            error_score=self.error_score,
            return_train_score=self.return_train_score,
        )

    def _estimator_with(self, candidate: dict[str, Any]) -> Any:
        return clone(self.estimator).set_params(**clone(candidate, safe=False))

    def _raced_score(self, fit: "_Fit", candidate: dict[str, Any], fold: int, goal: Goal) -> float:
        name = f"test_{self.refit if fit.has_several_scores else 'score'}"
        if not fit.error and name not in fit.numbers:
            raise ValueError(f"the scorer gives several scores, so refit must name one to race on, not {self.refit!r}")
        score = _stand_in(self.error_score) if fit.error else fit.numbers[name]
        if self.verbose > 1:
            print(f"[CV {fold + 1}] {candidate}: {'failed' if fit.error else f'score={score:.3f}'}")
        if self.bounds is None and _is_above(score, goal):
            raise ValueError(f"{candidate} scored {score:g}, which is above the metric's usual range; give bounds")
        return score

    def _report_on(self, fits: dict[Cell, "_Fit"], scores: Floats, goal: Goal) -> None:
        errors = Counter(fit.error for fit in fits.values() if fit.error)
        causes = "\n\n".join(f"{count} failed with this error:\n{error}" for error, count in errors.items())
        if errors.total() == len(fits):
            raise ValueError(f"All the {len(fits)} fits failed. {causes}")
        if errors:
            failed = f"{errors.total()} fits failed out of a total of {len(fits)}, and score {self.error_score}."
            warnings.warn(f"{failed} {causes}", FitFailedWarning, stacklevel=3)
        if _is_above(highest := np.fmax.reduce(scores, axis=None), goal):
            warnings.warn(
                f"a fold scored {highest:g}, above bounds={goal.bounds}. The race clipped such scores, so a candidate "
                "that owes its lead to them may have been dropped. Raise the upper bound",
                StudyWarning,
                stacklevel=3,
            )
        if self.verbose:
            print(f"Made {len(fits)} of the {scores.size} fits of {len(scores)} candidates")

    def _keep_the_best(self, X: Any, y: Any, params: Mapping[str, Any]) -> None:
        metric = self.refit if self.multimetric_ else "score"
        self.best_index_ = self.cv_results_[f"rank_test_{metric}"].argmin()
        self.best_score_ = self.cv_results_[f"mean_test_{metric}"][self.best_index_]
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        if not self.refit:
            return
        self.best_estimator_ = self._estimator_with(self.best_params_)
        started = time.perf_counter()
        self.best_estimator_.fit(X, *([] if y is None else [y]), **params)
        self.refit_time_ = time.perf_counter() - started
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_


class _Fit(NamedTuple):
    numbers: dict[str, float]  # It has the times and the scores, under names such as fit_time and test_score.
    has_several_scores: bool = False
    error: str = ""


def _fit_once(search: GridSearchCV, X: Any, y: Any, params: Mapping[str, Any]) -> _Fit:
    started = time.perf_counter()
    try:
        results = search.fit(X, y, **params).cv_results_
    except Exception as error:
        if search.error_score == "raise":
            raise
        # A search reports that its only fit failed with advice of its own, and then the fit's traceback.
        cause = str(error)[max(str(error).find("Traceback"), 0) :].strip() or repr(error)
        return _Fit({"fit_time": time.perf_counter() - started, "score_time": 0.0}, error=cause)
    means = {name.removeprefix("mean_"): float(each[0]) for name, each in results.items() if name.startswith("mean_")}
    return _Fit(means, search.multimetric_)


class _Race:
    """It fills a table of candidates by folds until its best full row is the pick. docs/live-proofs.md says why."""

    def __init__(
        self, n_candidates: int, n_folds: int, scores_of: Callable[[list[Cell]], list[float]], goal: Goal, jobs: int
    ) -> None:
        assert goal.bounds is not None
        self.scores = np.full((n_candidates, n_folds), np.nan)
        self._is_paid = np.zeros(self.scores.shape, bool)
        self._scores_of = scores_of
        self._goal = goal
        self._low, self._high = goal.bounds
        self._jobs = jobs

    def run(self, seed: int) -> None:
        """A winner that clipping has flattered may have put out a better one, so it races again at its true mean."""
        true_means: dict[int, float] = {}
        while len(self.scores) > 1:
            winner = self._winner(seed, true_means)
            self._finish([winner])
            if winner in true_means or self.scores[winner].min() >= self._low:
                break
            true_means[winner] = self.scores[winner].mean()
        if not (self.scores.mean(axis=1) >= self._low).any():  # Clipped scores cannot tell these candidates apart.
            self._finish(list(range(len(self.scores))))
        while cells := self._cells_of_possible_ties()[: self._jobs]:
            self._pay(cells)

    def _winner(self, seed: int, true_means: dict[int, float]) -> int:
        n_candidates, n_folds = self.scores.shape
        study = Study(
            [str(row) for row in range(n_candidates)],
            items=range(n_folds),
            bounds=self._goal.bounds,
            delta=self._goal.delta,
            epsilon=self._goal.epsilon,
            agent="paired-race",
            seed=seed,
        )
        while requests := study.ask(1 if self._jobs == 1 else _FITS_FOR_EACH_JOB * self._jobs):
            cells = [(int(request.arm), study.item(request)) for request in requests]
            has_failed = self._has_failed
            self._pay([cell for cell in cells if not has_failed[cell[0]]])
            for request, cell in zip(requests, cells, strict=True):
                score = true_means.get(cell[0], self.scores[cell])
                study.tell(request, min(np.fmax(score, self._low), self._high))
        return int(study.leader)

    def _cells_of_possible_ties(self) -> list[Cell]:
        """A study drops a candidate that can at most tie, but `GridSearchCV` gives a tie to the first in the grid."""
        means = self.scores.mean(axis=1)
        if np.isnan(means).all():
            return []
        best = int(np.nanargmax(means))
        hopes = np.where(self._is_paid, self.scores, self._high).mean(axis=1)
        could_win = np.where(np.arange(len(hopes)) < best, hopes >= means[best], hopes > means[best])
        could_tie = could_win & (hopes <= means[best] + _ROUNDING * (self._high - self._low))
        return [(row, int(self._is_paid[row].argmin())) for row in np.flatnonzero(could_tie).tolist()]

    @property
    def _has_failed(self) -> Bools:
        has_failed: Bools = (self._is_paid & np.isnan(self.scores)).any(axis=1)
        return has_failed

    def _finish(self, rows: list[int]) -> None:
        self._pay([(row, fold) for row in rows for fold in range(self.scores.shape[1])])

    def _pay(self, cells: list[Cell]) -> None:
        if unpaid := [cell for cell in cells if not self._is_paid[cell]]:
            for cell, score in zip(unpaid, self._scores_of(unpaid), strict=True):
                self.scores[cell], self._is_paid[cell] = score, True


def _known_bounds(scorer: Any) -> tuple[float, float] | None:
    shown = _SCORER.match(repr(scorer))
    if not shown or shown["metric"] not in _BOUNDS_OF_METRICS:
        return None
    low, high = _BOUNDS_OF_METRICS[shown["metric"]]
    return (-high, 0 - low) if shown["negated"] else (low, high)


def _is_above(score: float, goal: Goal) -> bool:
    assert goal.bounds is not None
    low, high = goal.bounds
    return bool(score > high + _ROUNDING * (high - low))


def _stand_in(error_score: Any) -> float:
    """An `error_score` that is no number fails every fit, with scikit-learn's own message."""
    return float(error_score) if isinstance(error_score, numbers.Real) else np.nan


def _results(
    candidates: list[dict[str, Any]], n_folds: int, fits: dict[Cell, _Fit], error_score: Any
) -> dict[str, Any]:
    """Lay the fits out as `GridSearchCV` does. Times are averaged over the paid folds, and scores only over all."""
    results: dict[str, Any] = {}
    for name in max((fit.numbers for fit in fits.values()), key=len):
        table = np.full((len(candidates), n_folds), np.nan)
        for cell, fit in fits.items():
            table[cell] = fit.numbers.get(name, _stand_in(error_score))
        if name in ("fit_time", "score_time"):
            paid = np.ma.masked_invalid(table)
            results[f"mean_{name}"] = paid.mean(axis=1).filled(np.nan)
            results[f"std_{name}"] = paid.std(axis=1).filled(np.nan)
            continue
        results |= _parameter_columns(candidates) if "params" not in results else {}
        results |= {f"split{fold}_{name}": table[:, fold] for fold in range(n_folds)}
        means = results[f"mean_{name}"] = table.mean(axis=1)
        results[f"std_{name}"] = table.std(axis=1)
        if name.startswith("test_"):
            ranks = rankdata(-means, "min", nan_policy="omit")
            last_rank = int(np.count_nonzero(~np.isnan(means))) + 1
            results[f"rank_{name}"] = np.nan_to_num(ranks, nan=last_rank).astype(np.int32)
    return results | {"n_fits": np.bincount([row for row, _ in fits], minlength=len(candidates))}


def _parameter_columns(candidates: list[dict[str, Any]]) -> dict[str, Any]:
    """A parameter's column is masked for the candidates that lack it."""
    columns = {}
    for name in dict.fromkeys(name for candidate in candidates for name in candidate):
        values = {row: candidate[name] for row, candidate in enumerate(candidates) if name in candidate}
        are_numbers = all(isinstance(value, numbers.Number | np.bool_) for value in values.values())
        column = np.ma.masked_all(len(candidates), np.array([*values.values()]).dtype if are_numbers else object)
        for row, value in values.items():
            column[row] = value
        columns[f"param_{name}"] = column
    return columns | {"params": candidates}
