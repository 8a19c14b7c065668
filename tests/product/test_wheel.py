"""A wheel in a venv of its own, outside the checkout. Only its dependencies are borrowed from this one."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest

from bandit_envs import __version__
from manual import blocks_of
from support import ROOT

pytestmark = pytest.mark.slow

SOURCES = ("bandit_envs", "agents", "evaluation")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    for name in SOURCES:
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in SOURCES[1:]:  # as Git on Windows checks a symbolic link out
        link = folder / "bandit_envs" / name
        link.unlink()
        link.write_text(f"../{name}")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "."], cwd=folder, check=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_states_its_version_and_carries_the_license(wheel):
    about = zipfile.Path(wheel, f"bandit_envs-{__version__}.dist-info/")
    assert "License-Expression: MIT" in (about / "METADATA").read_text("utf-8").splitlines()
    assert (about / "licenses/LICENSE").read_text() == (ROOT / "LICENSE").read_text()


def test_the_wheel_holds_every_file_and_does_the_main_job(wheel, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)  # which could put a checkout before the wheel
    files = {path.resolve() for name in SOURCES for path in (ROOT / name).rglob("*") if path.is_file()}
    wanted = {str(path.relative_to(ROOT.resolve())) for path in files if "__pycache__" not in path.parts}
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info" not in name}
    assert packed == {"bandit_envs/" + name.removeprefix("bandit_envs/") for name in wanted}

    venv.create(tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-deps", wheel], check=True)
    (next(tmp_path.glob("venv/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (tmp_path / "agents.py").write_text(blocks_of(ROOT / "docs/writing-an-agent.md")[0][1])
    command = "run BestArm-v0 --agent agents.py:Mine --agent uniform --episodes 20 --jobs 2 --out out"
    script = tmp_path / "venv/bin/bandit-envs"
    # As on Windows, text is not UTF-8 unless we say so.
    environment = os.environ | {
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONIOENCODING": "cp1252",
    }
    subprocess.run([script, *command.split()], cwd=tmp_path, env=environment, check=True)
    assert not [path for path in (tmp_path / "out").rglob("*") if set(path.name) & set('<>:"\\|?*')]
    assert not [path for path in tmp_path.glob("venv/lib/*/site-packages/bandit_envs/**/*") if path.is_symlink()]
    assert subprocess.check_output([script, "--version"], text=True) == f"bandit-envs {__version__}\n"
    assert "agents.py:Mine" in (tmp_path / "out/report.html").read_text("utf-8")
    where = [python, "-c", "import bandit_envs.agents as agents; print(agents.__file__)"]
    assert str(tmp_path / "venv") in subprocess.check_output(where, cwd=tmp_path, text=True)
