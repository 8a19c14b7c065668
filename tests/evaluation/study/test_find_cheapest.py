"""Live studies of the cheapest arm that is good enough, on independent arms and on shared items."""

import random

import pytest

from bandit_envs import Study, advise, find_best, find_cheapest
from bandit_envs.evaluation import StudyWarning
from bandit_envs.evaluation.verdict.charts import charts_of

pytestmark = pytest.mark.usefixtures("unsynced")
RATES = {"tiny": 0.2, "small": 0.8, "large": 0.95}
PRICES = {"tiny": 0.5, "small": 2, "large": 12}
GOAL = {"prices": PRICES, "bounds": (0, 1), "epsilon": 0.3, "slack": 0.1, "seed": 0}
SAMPLINGS = {
    "independent arms": {},
    "chosen items": {"items": range(60)},
    "a long table": {"items": range(1000)},
    "a population": {"items": range(1000), "target": "population"},
}
EVERY_SAMPLING = pytest.mark.parametrize("sampling", SAMPLINGS.values(), ids=SAMPLINGS)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.csv"


class Models:
    """On items, a model passes its share of every 20 exactly."""

    def __init__(self, rates=RATES, seed=0):
        self.bill = []
        self.arms = {name: lambda *item, name=name: self.score(name, *item) for name in rates}
        self._rates, self._random = rates, random.Random(seed)

    def score(self, name, item=None):
        self.bill.append(PRICES[name])
        return (self._random.random() if item is None else (item % 20 + 0.5) / 20) < self._rates[name]


def finish(study, models, is_lost=lambda request, reward: False, on_items=False):
    while requests := study.ask(3):
        for request in reversed(requests):
            reward = models.score(request.arm, study.item(request) if on_items else None)
            study.give_up(request) if is_lost(request, reward) else study.tell(request, reward)
    return study.result


@EVERY_SAMPLING
def test_it_finds_the_cheapest_good_arm_and_says_what_that_saves(sampling, log):
    models = Models()
    result = find_cheapest(models.arms, log=log, **GOAL, **sampling)
    assert (result.answer, result.test, result.guarantee.kind) == ("small", "cheapest-race", "proved")
    assert (result.saving, result.spent, result.ruled_out) == (10, sum(models.bill), ["tiny"])
    assert (result.slack, result.shortfall) == (0.1, 0.4)
    assert "it trails the best by at most 0.4, and every cheaper arm trails the best by more than 0.3" in str(result)
    assert "Each later call costs 2, and saves 10 (83.3%) against large, which seems best." in str(result)
    for later in (find_cheapest(models.arms, log=log, **GOAL, **sampling), advise(log)):
        assert (later.answer, later.saving, later.spent) == ("small", 10, sum(models.bill))


@EVERY_SAMPLING
def test_it_stops_at_max_spend_and_goes_on_with_more(sampling, log):
    models = Models()
    result = find_cheapest(models.arms, max_spend=40, log=log, concurrency=4, **GOAL, **sampling)
    assert (result.outcome, result.answer, result.saving) == ("undecided", None, None)
    assert advise(log).spent == sum(models.bill) <= 40
    result = find_cheapest(models.arms, max_spend=10**5, log=log, **GOAL, **sampling)
    assert (result.answer, result.spent) == ("small", sum(models.bill))


@EVERY_SAMPLING
def test_lower_may_be_better(sampling):
    errors = {name: lambda *item, score=score: 1 - score(*item) for name, score in Models().arms.items()}
    result = find_cheapest(errors, minimize=True, **GOAL, **sampling)
    assert (result.answer, result.saving) == ("small", 10)


@pytest.mark.parametrize("noise", [0.5, "unknown"])
def test_it_needs_no_bounds_on_independent_arms(noise):
    rng = random.Random(0)
    arms = {name: lambda rate=rate: rng.gauss(rate, 0.3) for name, rate in RATES.items()}
    assert find_cheapest(arms, **GOAL | {"bounds": None, "sigma": noise}).answer == "small"


@pytest.mark.parametrize(("epsilon", "answer", "saving"), [(0.15, "small", 10), (0.149, "large", 0), (0, "large", 0)])
@pytest.mark.parametrize("n_items", [20, 100])
def test_a_table_needs_no_slack_even_for_an_arm_on_the_line(n_items, epsilon, answer, saving):
    result = find_cheapest(Models().arms, items=range(n_items), **GOAL | {"epsilon": epsilon, "slack": None})
    assert (result.answer, result.saving) == (answer, saving)


@EVERY_SAMPLING
def test_a_few_lost_results_do_not_keep_it_from_its_answer(sampling):
    study = Study(RATES, **GOAL, **sampling)
    lost = set()

    def is_first_of_its_arm(request, reward):
        return request.arm not in lost and not lost.add(request.arm)

    result = finish(study, Models(), is_first_of_its_arm, on_items=bool(sampling))
    assert (result.answer, result.lost, result.guarantee.kind) == ("small", 3, "proved")


@EVERY_SAMPLING
@pytest.mark.parametrize(
    "hidden", [("tiny", False), ("small", True)], ids=["a bad arm's failures", "a good one's wins"]
)
def test_results_that_go_missing_by_their_value_never_bring_a_wrong_answer(sampling, hidden):
    """Were they left out or drawn again, the answer would be the tiny model, or the large one."""
    study = Study(RATES, budget=400, **GOAL, **sampling)
    result = finish(study, Models(), lambda request, reward: (request.arm, reward) == hidden, on_items=bool(sampling))
    assert result.answer in (None, "small")
    assert result.lost > 5


@pytest.mark.parametrize(
    ("rates", "right"),
    [({"small": 0.5, "large": 0.8}, "small"), ({"small": 0.199, "large": 0.8}, "large")],
    ids=["just good", "just short"],
)
def test_with_an_arm_on_either_line_it_keeps_delta(rates, right):
    goal = GOAL | {"slack": 0.3, "delta": 0.3}
    answers = [find_cheapest(Models(rates, seed).arms, **goal | {"seed": seed}).answer for seed in range(30)]
    assert answers.count(right) >= 0.7 * len(answers)


def test_other_prices_are_another_question(log):
    models = Models()
    find_cheapest(models.arms, log=log, **GOAL)
    with pytest.warns(StudyWarning, match="other prices"):
        result = find_cheapest(models.arms, log=log, **GOAL | {"prices": PRICES | {"large": 1}})
    assert result.answer == "large"
    with pytest.raises(ValueError, match="give find_cheapest those settings"):
        advise(log, epsilon=0.01)


def test_the_page_plots_each_mean_against_its_price(log, tmp_path):
    result = find_cheapest(Models().arms, log=log, **GOAL)
    (axes,) = charts_of(advise(log, out=tmp_path))[0].figure.axes
    points = dict(point for group in axes.collections for point in group.get_offsets().tolist())
    assert points == pytest.approx({PRICES[name]: mean for name, mean in result.means.items()})
    assert axes.lines[0].get_ydata()[0] == pytest.approx(result.means["large"] - 0.3)
    page = (tmp_path / "report.html").read_text()
    assert "Which is the cheapest that is good enough?" in page
    assert "saves 10 (83.3%) against large" in page


def test_the_best_arm_points_to_this_question_if_a_cheaper_arm_may_do():
    arms = {"small": lambda: 1, "large": lambda: 1}
    results = [find_best(arms, prices=PRICES, bounds=(0, 1), epsilon=0.5, seed=seed) for seed in range(6)]
    assert {(each.answer, "find_cheapest" in each.note) for each in results} == {("small", False), ("large", True)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"slack": 0}, "needs a slack above 0"),
        ({"slack": None}, "With slack=0.15, the answer may trail the best by 0.45"),
        ({"slack": 0, "items": range(9), "target": "population"}, "Only the target 'table' needs none"),
        ({"slack": -0.1}, "slack must be at least 0"),
        ({"prices": None}, "needs prices"),
        ({"prices": {"tiny": 1, "small": 2}}, "no price for the arm 'large'"),
        ({"prices": PRICES | {"tiny": 0}}, "the price of 'tiny' must be above 0"),
        ({"prices": PRICES | {"tiny": -1}}, "the price of 'tiny' must be above 0"),
        ({"prices": PRICES | {"tiny": None}}, "the price of 'tiny' must be a"),
        ({"max_spend": 14}, "less than one round"),
        ({"k": 2}, "unexpected keyword argument 'k'"),
        ({"agent": "round-race"}, "not Cheapest-v0"),
    ],
)
def test_bad_input_is_refused_before_anything_is_paid(options, message, log):
    models = Models()
    with pytest.raises(ValueError, match=message):
        find_cheapest(models.arms, log=log, **GOAL | options)
    assert not (models.bill or log.exists())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 2}, "give k, for the top k, or slack"),
        ({"threshold": 0.5}, "takes no threshold"),
        ({"by": "wins"}, "takes no"),
    ],
)
def test_a_slack_goes_with_no_other_question(options, message):
    with pytest.raises(ValueError, match=message):
        Study(RATES, **GOAL, **options)


def test_no_arm_can_join_it():
    study = Study(RATES, **GOAL)
    with pytest.raises(ValueError, match="added arm"):
        study.add_arm("huge", price=50)
    assert finish(study, Models()).answer == "small"
