"""Every public name can be discovered: in `help`, in an editor and in the reference."""

import dataclasses
import doctest
import inspect
import re
import warnings

import pytest

from bandit_envs.inputs.arguments import KEYS
from public_names import EVERYTHING, EXAMPLES, MODULES, NAMES, entries, parameters, sections
from support import ROOT

PASSED_ON = {*KEYS, *(each.name for each in parameters(NAMES["find_best"]))}


def test_the_reference_has_every_public_module():
    listed = re.findall(r"automodule:: (.*)", (ROOT / "docs/api.rst").read_text())
    assert sorted(listed) == sorted(MODULES)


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
@pytest.mark.parametrize("name", EXAMPLES)
def test_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(EXAMPLES[name], {"__name__": "__main__"}, name, None, 0)
    with warnings.catch_warnings():
        failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > 0
    assert failed == 0
