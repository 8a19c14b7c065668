import numpy as np
import pytest

from bandit_envs.agents import boundaries
from bandit_envs.evaluation.reproduce.boundaries import crossing_chances

GOLDEN = {  # f(n) at n = 1, 10, 1,000 and a million
    ("hoeffding", 0.05): (1.223873, 3.870228, 38.702276, 1223.873415),
    ("hoeffding", 0.01): (1.517427, 4.798526, 47.985259, 1517.427129),
    ("union", 0.05): (1.358102, 6.439740, 93.553167, 3957.265506),
    ("union", 0.01): (1.627624, 7.036863, 97.759470, 4057.667956),
    ("ah", 0.05): (1.730589, 7.021441, 74.653310, 2446.407177),
    ("ah", 0.01): (1.969804, 7.625781, 80.363596, 2621.087356),
    ("esah", 0.05): (1.636325, 6.934648, 73.522169, 2405.162805),
    ("esah", 0.01): (1.866086, 7.492431, 78.805001, 2567.007416),
    ("lil", 0.05): (2.240740, 9.137954, 94.972477, 3072.926849),
    ("lil", 0.01): (2.448393, 9.656050, 99.967402, 3227.474145),
    ("lil2", 0.05): (1.623431, 6.723249, 76.501388, 2608.001602),
    ("lil2", 0.01): (1.960257, 7.567884, 84.021073, 2829.973638),
}


@pytest.mark.parametrize(("name", "delta"), GOLDEN)
def test_golden_values(name, delta):
    boundary = getattr(boundaries, name)
    options = {"grid": False} if name == "esah" else {}
    assert boundary([1, 10, 1000, 10**6], delta, **options) == pytest.approx(GOLDEN[name, delta], abs=1e-6)
    assert boundary(10, delta, sigma=2, **options) == pytest.approx(4 * GOLDEN[name, delta][1], abs=1e-5)


def test_the_sparse_boundary_holds_only_on_its_grid():
    grid = np.flatnonzero(np.isfinite(boundaries.esah(np.arange(1, 10**6 + 1)))) + 1
    assert (len(grid), grid[-1], grid[23:32].tolist()) == (242, 992_137, [24, 26, 27, 28, 29, 31, 32, 34, 36])


@pytest.mark.parametrize(
    ("name", "chances"),
    [
        ("hoeffding", (0.0628956, 0.106288, 0.148253)),
        ("ah", (1.40930e-5, 4.32632e-5, 6.68741e-5)),
        ("esah", (1.62219e-5, 4.13319e-5, 6.05545e-5)),
        ("union", (5.75568e-6, 6.40226e-6, 6.41361e-6)),
        ("lil", (3.96050e-9, 3.38516e-8, 6.38175e-8)),
    ],
)
def test_exact_crossing_chances(name, chances):
    crossed = crossing_chances(getattr(boundaries, name)(np.arange(1, 10_001)))
    assert crossed[[99, 999, 9999]] == pytest.approx(chances, rel=1e-5)


@pytest.mark.parametrize("arguments", [{"n": 0}, {"delta": 1}, {"sigma": 0}, {"c": 1}, {"a": 0.55}])
def test_arguments_that_void_the_proof_are_refused(arguments):
    with pytest.raises(ValueError, match=f"^{next(iter(arguments))} "):
        boundaries.ah(**{"n": 10, **arguments})
