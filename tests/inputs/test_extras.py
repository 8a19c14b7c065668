import sys
import tomllib

import pytest

from bandit_envs.inputs.extras import require_extra
from support import ROOT

MODULES = {"learn": "sb3_contrib", "cluster": "distributed", "sklearn": "sklearn", "inspect": "inspect_ai"}


def test_every_extra_is_tested_here():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert extras.keys() - {"test"} == MODULES.keys()


@pytest.mark.parametrize("extra", MODULES)
def test_a_missing_extra_names_the_command_that_installs_it(extra, monkeypatch):
    require_extra(extra, "this")
    monkeypatch.setitem(sys.modules, MODULES[extra], None)
    with pytest.raises(ImportError, match=rf"^this needs the {extra} extra: .* pip install '\.\[{extra}\]'$"):
        require_extra(extra, "this")
