"""Freeze what a release's manual shows: its examples, and its names, keywords, flags, files and columns.

With the release's checkout on the path, and tests/ too, run `python tests/released/freezing.py CHECKOUT FOLDER`.
"""

import contextlib
import importlib
import inspect
import io
import json
import re
import sys
import tempfile
from pathlib import Path

import gymnasium as gym
import pandas as pd

from bandit_envs.agents.registry import built_in
from bandit_envs.evaluation import advise
from bandit_envs.evaluation.cli import main
from manual import examples_of, pages_in
from support import STORED

MODULES = (
    "bandit_envs",
    "bandit_envs.wrappers",
    "bandit_envs.agents",
    "bandit_envs.agents.boundaries",
    "bandit_envs.agents.learned.vec_env",
    "bandit_envs.evaluation",
)


def exports():
    """Find each module's names, each function's keywords, and each class's attributes with their keywords."""
    found = {}
    for module in map(importlib.import_module, MODULES):
        found[module.__name__] = module.__all__
        for name in module.__all__:
            exported = getattr(module, name)
            found[f"{module.__name__}.{name}()"] = _keywords(exported)
            found[f"{module.__name__}.{name}"] = attributes = _attributes(exported)
            for attribute in attributes:
                found[f"{module.__name__}.{name}.{attribute}()"] = _keywords(getattr(exported, attribute, None))
    env = gym.make("BestArm-v0").unwrapped
    return found | {"an env": [name for name in ("problem", "arm_names", "action_masks") if hasattr(env, name)]}


def listed():
    """Find what `bandit-envs list` names, and each agent's parameters."""
    sections = _printed("list").strip().split("\n\n")
    found = {re.match(r"\w+", text)[0]: re.findall(r"^  (\S+)", text, re.MULTILINE) for text in sections}
    return found | {name: list(inspect.signature(built_in(name)).parameters) for name in found["Agents"]}


def flags():
    commands = re.findall(r"^  (\w+) ", _printed("--help").partition("Commands:")[2], re.MULTILINE)
    helps = {command: _printed(command, "--help") for command in commands}
    return {command: sorted(set(re.findall(r"--[a-z-]+", _flag_column(text)))) for command, text in helps.items()}


def outputs():
    """Find the files that the commands write, their columns, and the keys and columns of advice."""
    table = str(STORED / "every-kind.csv")
    found = {
        "advise --json": list(
            json.loads(_printed("advise", table, "--item-column", "item", "--bounds", "0,1", "--json"))
        ),
        "Advice.arms": list(advise(table, item_column="item", bounds=(0, 1), paired=True).arms.columns),
    }
    runs = {
        "top-k": ["TopK-v0", "--n-arms=4", "--k=2", "--agent=uniform", "--episodes=3", "--checkpoints=4"],
        "suite": [str(STORED / "every-kind.toml")],
    }
    with tempfile.TemporaryDirectory() as parent:
        for name, arguments in runs.items():
            folder = Path(parent, name)
            _printed("run", *arguments, "--agent=uniform,pulls=1", "--jobs=1", f"--out={folder}")
            found[name] = sorted(path.name for path in folder.glob("[!.]*"))
            found |= {f"{name}/{path.name}": list(pd.read_csv(path).columns) for path in sorted(folder.glob("*.csv"))}
    return found


SURVEYS = (exports, listed, flags, outputs)


def _keywords(function):
    """Results are handed to users, who never call their classes. A class that users do call documents its arguments."""
    is_made_by_users = inspect.isclass(function) and (
        "Args:" in (inspect.getdoc(function) or "") or issubclass(function, tuple)
    )
    if not (inspect.isfunction(function) or is_made_by_users):
        return []
    parameters = inspect.signature(function).parameters.values()
    variadic = (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL)
    return [each.name for each in parameters if each.kind not in variadic and each.name != "self"]


def _attributes(exported):
    """What a class has from a library's base class is that library's to keep."""
    bases = getattr(exported, "__mro__", ())
    ours = [base for base in bases if base.__module__.startswith("bandit_envs")]
    theirs = {name for base in bases if base not in ours for name in vars(base)}
    names = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}
    return sorted(name for name in names - theirs if not name.startswith("_"))


def _flag_column(help_text):
    return " ".join(re.findall(r"^  (-\S+(?: \S+)*)", help_text, re.MULTILINE))


def _printed(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert main(list(arguments)) == 0
    return out.getvalue()


def _is_shown(name, manual):
    """The manual says once that each keyword is a flag, and that each estimate has the two ends of an interval."""
    stem = re.sub(r"^--(no-)?|_(low|high)$", "", name)
    return re.search(rf"(?<!\w){'[-_]'.join(map(re.escape, re.split('[-_]', stem)))}(?!\w)", manual) is not None


def freeze(checkout, folder):
    pages = [page for page in pages_in(checkout) if page.name != "architecture.md"]  # its recipes are internal
    folder.mkdir()
    for page in pages:
        if examples := examples_of(page):
            blocks = [f"```{language}\n{text}```\n" for language, text in examples]
            (folder / page.name).write_text("\n".join(blocks), "utf-8")
    manual = "\n".join(page.read_text("utf-8") for page in pages)
    surveys = []
    for survey in SURVEYS:
        shown = {
            owner: [name for name in names if _is_shown(name, manual)]
            for owner, names in survey().items()
            if not owner.endswith("()") or _is_shown(owner.removesuffix("()").rpartition(".")[2], manual)
        }
        lines = [f"{json.dumps(owner)}: {json.dumps(names)}" for owner, names in shown.items() if names]
        surveys.append(f'"{survey.__name__}": {{\n' + ",\n".join(lines) + "\n}")
    (folder / "names.json").write_text("{\n" + ",\n".join(surveys) + "\n}\n")


if __name__ == "__main__":
    freeze(Path(sys.argv[1]), Path(sys.argv[2]))
