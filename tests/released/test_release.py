"""A program written against a release keeps working. A later release may add, and never take away or change."""

import json
from pathlib import Path

import pytest

import surveys

RECORDS = {path.stem: json.loads(path.read_text()) for path in Path(__file__).parent.glob("*.json")}

# Seeded results that were corrected since. The knowledge gradient aimed at the wrong border; `auto` picks it.
CORRECTED = ("/2e3d4b4/TopK-v0/knowledge-gradient/", "/2e3d4b4/TopK-v0/auto/")


def differences(released, today, where=""):
    if isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            yield from differences(value, today.get(key, "missing"), f"{where}/{key}")
    elif isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        for place, (value, now) in enumerate(zip(released, today, strict=True)):
            yield from differences(value, now, f"{where}/{place}")
    elif today != (pytest.approx(released, rel=1e-6) if isinstance(released, float) else released):
        yield f"{where}: {released!r} became {today!r}"


def broken_calls(released, today):
    """How a call that fitted the released parameters could fail or mean something else."""
    by_position = [name for name, positional, _ in released if positional]
    if [name for name, positional, _ in today if positional][: len(by_position)] != by_position:
        yield f"the order of {by_position} changed"
    defaults = {name: default for name, _, default in today}
    for name, _, default in released:
        now = defaults.pop(name, "missing")
        if now == "missing" or default not in (None, now):
            yield f"{name}={default} became {now}"
    yield from (f"{name} is new and has no default" for name, default in defaults.items() if default is None)


@pytest.mark.parametrize("survey", surveys.SURVEYS[1:], ids=lambda survey: survey.__name__)
def test_what_was_released_is_kept(survey):
    released = {release: record[survey.__name__] for release, record in RECORDS.items()}
    assert "2e3d4b4" in released
    changes = differences(released, dict.fromkeys(released, surveys.taken(survey)))
    assert [change for change in changes if not change.startswith(CORRECTED)] == []


@pytest.mark.parametrize("release", RECORDS)
def test_every_released_call_still_fits(release):
    released, today = RECORDS[release]["signatures"], surveys.taken(surveys.signatures)
    assert released.keys() - today.keys() == set()
    assert [(name, fault) for name in released for fault in broken_calls(released[name], today[name])] == []


def test_the_comparisons_allow_additions_and_see_losses():
    assert list(differences({"a": [1.0]}, {"a": [1.0], "b": 2})) == []
    assert len(list(differences({"a": [1.0], "b": 2, "c": [1]}, {"a": [1.1], "c": [1, 2]}))) == 3
    released = [["x", True, None], ["y", True, "1"]]
    assert list(broken_calls(released, [*released, ["z", False, "0"]])) == []
    assert len(list(broken_calls(released, [["y", True, "2"], ["x", True, None], ["z", False, None]]))) == 3
