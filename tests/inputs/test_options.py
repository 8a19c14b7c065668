"""One declaration gives an option its check, its keyword, its help and its flag."""

import doctest
import inspect
from dataclasses import dataclass, replace

import gymnasium as gym
import pytest
import typer

from bandit_envs import agents
from bandit_envs.evaluation import evaluate
from bandit_envs.evaluation.cli.flags import with_flags
from bandit_envs.inputs import options
from bandit_envs.inputs.arguments import BOUNDS, DELTA, MINIMIZE, FilePath
from bandit_envs.inputs.checks import whole
from bandit_envs.inputs.options import Options, option, switch


@dataclass(frozen=True, kw_only=True)
class Search(Options):
    delta: float = DELTA.field()
    bounds: tuple[float, float] | None = BOUNDS.field()
    minimize: bool = MINIMIZE.field()
    retries: int = option("How often to try again.", 0, whole(0))
    shuffle: bool = switch("Shuffle the arms.", True)
    log: FilePath | None = option("A file.")
    skip: str | list[str] | None = option("Arms to skip.", several=True)


def test_the_modules_own_example_runs():
    failed, attempted = doctest.testmod(options)
    assert (failed, attempted > 0) == (0, True)


def test_none_is_allowed_only_where_it_is_the_default():
    assert Search(bounds=None).bounds is None
    with pytest.raises(ValueError, match="delta must be a finite number, not None"):
        Search(delta=None)


def test_a_changed_copy_is_checked_too():
    with pytest.raises(ValueError, match="retries must be at least 0"):
        replace(Search(), retries=-1)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", {}),
        ("--delta 0.1 --bounds 0,5 --retries 2", {"delta": 0.1, "bounds": [0, 5], "retries": 2}),
        ("--delta small", {"delta": "small"}),
        ("--minimize --no-shuffle", {"minimize": True, "shuffle": False}),
        ("--skip 1", {"skip": "1"}),
        ("--skip a --skip b", {"skip": ["a", "b"]}),
    ],
)
def test_a_command_gets_just_the_flags_that_were_typed(line, expected):
    app = typer.Typer()

    @app.command()
    @with_flags(Search)
    def search(**given):
        return given

    assert typer.main.get_command(app)(line.split(), standalone_mode=False) == expected


def test_help_shows_a_functions_own_options_and_those_that_it_passes_on():
    assert inspect.signature(evaluate).parameters.keys() >= {"episodes", "jobs", "n_arms", "arm_column"}
    assert "\n    scheduler: The address of a Dask scheduler" in inspect.getdoc(evaluate)


def test_an_agents_class_is_exported_and_lists_its_parameters():
    assert agents.OptMAI(beta=0.9) == agents.make_agent("optmai,beta=0.9")
    assert "\n    scale: A factor" in inspect.getdoc(agents.AHTest)
    assert "\n    boundary:" not in inspect.getdoc(agents.AHTest)
    with pytest.raises(ValueError, match=r"beta must lie strictly between 0\.75 and 1"):
        agents.OptMAI(beta=2)
    assert not hasattr(agents, "Nobody")


@pytest.mark.parametrize("kind", [TypeError, ValueError])
@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_an_unknown_keyword_is_refused_in_pythons_words(make, kind):
    with pytest.raises(kind, match=r"unexpected keyword argument 'n_arm' \(did you mean 'n_arms'"):
        make("bandit_envs:BestArm-v0", n_arm=3)
