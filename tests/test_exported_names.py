import subprocess
import sys

import pytest

import bandit_envs
import bandit_envs.evaluation


@pytest.mark.parametrize("name", ["Study", "advise", "evaluate", "find_above", "find_best", "find_best_async", "gate"])
def test_an_entry_point_is_also_at_the_top(name):
    assert name in bandit_envs.__all__
    assert getattr(bandit_envs, name) is getattr(bandit_envs.evaluation, name)


@pytest.mark.parametrize(
    ("name", "module", "extra"), [("RaceSearchCV", "sklearn", "sklearn"), ("race_models", "inspect_ai", "inspect")]
)
def test_a_name_whose_extra_is_missing_is_not_listed_and_says_how_to_get_it(name, module, extra):
    script = (
        f"import sys; sys.modules[{module!r}] = None; from bandit_envs import evaluation; "
        f"print({name!r} in evaluation.__all__ + dir(evaluation)); from bandit_envs.evaluation import {name}"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "False\n"
    assert run.stderr.endswith(f"{name} needs the {extra} extra: in the project's folder, pip install '.[{extra}]'\n")
