"""Every public name can be discovered: in `help`, in an editor and in the reference."""

import dataclasses
import doctest
import inspect
import warnings

import pytest

import write_reference
from bandit_envs.inputs.arguments import KEYS
from write_reference import MODULES, PAGE, entries, exports, members, parameters, sections

NAMES = {name: each for module in MODULES for name, each in exports(module).items()}
MEMBERS = {f"{name}.{key}": member for name, each in NAMES.items() for key, member in members(each).items()}
EVERYTHING = NAMES | MEMBERS
PASSED_ON = {*KEYS, *(each.name for each in parameters(NAMES["find_best"]))}


def test_the_reference_is_up_to_date_and_misses_no_name():
    text = PAGE.read_text(encoding="utf-8")
    assert [name for name in EVERYTHING if f"### {name}\n" not in text] == []
    assert text == write_reference.page(), "run `make reference`"


@pytest.mark.parametrize("name", EVERYTHING)
def test_its_docstring_explains_each_parameter(name):
    documented = EVERYTHING[name]
    parts = sections(documented)
    assert parts[""]
    explained = {key.lstrip("*") for key in entries(parts.get("Args", ""))}
    named = {each.name for each in parameters(documented)}
    passed_on = {key for key in entries(parts.get("Args", "")) if key.startswith("**")}
    assert named - explained <= (PASSED_ON if passed_on else set())
    assert explained - named <= {key.lstrip("*") for key in passed_on}
    if dataclasses.is_dataclass(documented) and "Args" not in parts:
        described = {key for base in documented.__mro__ for key in entries(sections(base).get("Attributes", ""))}
        assert described >= {each.name for each in dataclasses.fields(documented) if each.name[0] != "_"}


# These two pass their keywords on, to each agent and to Stable-Baselines3.
@pytest.mark.parametrize("name", sorted(NAMES.keys() - {"make_agent", "SetPolicy"}))
def test_help_shows_real_parameters(name):
    assert [each for each in parameters(NAMES[name]) if each.kind is inspect.Parameter.VAR_KEYWORD] == []


@pytest.mark.slow
@pytest.mark.usefixtures("blank_figures")
@pytest.mark.parametrize("name", [name for name, each in EVERYTHING.items() if "Example" in sections(each)])
def test_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(
        sections(EVERYTHING[name])["Example"], {"__name__": "__main__"}, name, None, 0
    )
    with warnings.catch_warnings():
        failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > 0
    assert failed == 0
