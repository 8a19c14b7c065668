"""The items that a study's arms share: the user's own objects, in the order in which they are scored."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, MutableSequence, Set, Sized, ValuesView
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs.evaluation.execution.rollout import AGENT, stream
from bandit_envs.evaluation.journal.item_keys import Identifier, Identity

MOST_ITEMS = 10**6
_ORDER = AGENT + 1  # a stream of the seed that neither the game nor the agent draws from
_MOST_NAMED = 4
_SAMPLE_THEM = "give a random sample of them, with target='population'"


class GivenItems:
    """Each item is read once to identify it. After that, only those that are asked for are fetched."""

    def __init__(self, items: Any) -> None:
        self._items = _by_position(items)
        identities = _identities(self._items)
        self._contentless = next((each.text for each in identities if not each.key), None)
        keys = [each.key or str(place) for place, each in enumerate(identities)]
        self._places = {key: place for place, key in enumerate(keys)}
        if len(self._places) < len(keys):
            place = next(place for place, key in enumerate(keys) if self._places[key] != place)
            raise ValueError(
                f"the items hold a duplicate: {identities[place].text!r} is given twice, at the positions {place:,} "
                f"and {self._places[keys[place]]:,}. Leave one out or, if both are meant, give each an id"
            )
        self._labels = dict(zip(keys, _labels(identities), strict=True))
        self._keys = sorted(keys) if isinstance(items, Set) else keys  # a set's order differs between processes
        self._order: list[int] = []

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, pull: int) -> Any:
        return self._items[self._order[pull]]

    def arrange(self, stored: dict[str, str], seed: int) -> dict[str, str]:
        """Take the stored order or, without one, draw it. Returns each item's key and label, in that order."""
        if not stored:
            shuffled = (self._keys[place] for place in stream(seed, 0, _ORDER).permutation(len(self)).tolist())
            stored = {key: self._labels[key] for key in shuffled}
        self._order = [self._places[key] for key in stored]
        return stored

    def check_storable(self) -> None:
        if self._contentless is not None:
            raise ValueError(
                f"the item {self._contentless} has no content by which a log could know it again; "
                "give names or numbers as the items, and look the objects up by those"
            )

    def check_same_as(self, stored: dict[str, str]) -> None:
        if stored.keys() == self._labels.keys():
            return
        missing = dict.fromkeys(label for key, label in stored.items() if key not in self._labels)
        new = dict.fromkeys(label for key, label in self._labels.items() if key not in stored)
        differences = {
            "changed": [label for label in new if label in missing],
            "missing": [label for label in missing if label not in new],
            "new": [label for label in new if label not in missing],
        }
        named = [f"{len(each):,} {how} ({_some(each)})" for how, each in differences.items() if each]
        raise ValueError(
            f"its study has other items: {'; '.join(named)}. Give the same {len(stored):,} items, in any order, "
            "or choose another log"
        )


class _Rows:
    """A DataFrame's rows, each as a Series whose name is its index label."""

    def __init__(self, frame: pd.DataFrame) -> None:
        # A row of mixed numbers would turn whole ones into floats.
        self._frame = frame.astype(object) if frame.dtypes.nunique() > 1 else frame.copy()

    def __getitem__(self, place: int) -> pd.Series:
        return self._frame.iloc[place].copy()

    def records(self) -> Iterator[dict[Any, Any]]:
        """With the index, unless that only numbers the rows."""
        frame = self._frame
        has_index = frame.index.name is not None or not pd.api.types.is_integer_dtype(frame.index)
        columns = ["index", *frame.columns] if has_index else list(frame.columns)
        names = [(name, place) if name in columns[:place] else name for place, name in enumerate(columns)]
        for row in frame.itertuples(name=None):
            yield dict(zip(names, row if has_index else row[1:], strict=True))


def _by_position(items: Any) -> Any:
    """Something that gives an item for each position from 0.

    What is held in memory is copied, since all arms must get the same items even if the caller reorders them later.
    A data set or a memory map may be larger than the memory, so it stays where it is.
    """
    _check_size(items)
    if isinstance(items, pd.DataFrame):
        return _Rows(items)
    if hasattr(items, "to_pylist"):  # an Arrow table's positions are its columns
        return items.to_pylist()
    if isinstance(items, MutableSequence | Set | ValuesView | pd.Series):
        return list(items)
    if hasattr(items, "__array__") and not isinstance(items, np.memmap):
        for method in ("copy", "clone"):  # A tensor has only the second.
            if hasattr(items, method):
                return getattr(items, method)()
    return items


def _check_size(items: Any) -> None:
    if isinstance(items, str | bytes | os.PathLike):
        raise ValueError(f"items must be a list or a DataFrame of them, not one text or a file's name: {items!r:.80}")
    if isinstance(items, Mapping):
        raise ValueError("items must be a list or a DataFrame, not a dict; give its keys(), values() or items()")
    if isinstance(items, Iterator):
        raise ValueError("items must be all known at the start, and a generator may never end; give list(items)")
    is_collection = isinstance(items, Set | ValuesView) or (isinstance(items, Sized) and hasattr(items, "__getitem__"))
    if not is_collection or getattr(items, "shape", None) == ():
        raise ValueError(f"items must be a sequence, such as a list or a range, or a DataFrame, not {items!r:.80}")
    try:
        size = len(items)
    except OverflowError:
        raise ValueError(f"the items are too many to count, and a study takes {MOST_ITEMS:,}; {_SAMPLE_THEM}") from None
    if not size:
        raise ValueError("there are no items: items is empty, so the arms have nothing to be scored on")
    if size > MOST_ITEMS:
        raise ValueError(f"{size:,} items are more than the {MOST_ITEMS:,} that a study takes; {_SAMPLE_THEM}")


def _identities(items: Any) -> list[Identity]:
    identify = Identifier().identity
    # By position, since a data set need not end an iteration.
    each_item = items.records() if isinstance(items, _Rows) else (items[place] for place in range(len(items)))
    identities = []
    try:
        for item in each_item:
            identities.append(identify(item))
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(f"the item at position {len(identities):,} cannot be read: {error!r}") from error
    return identities


def _labels(identities: list[Identity]) -> list[str]:
    """All different: by their ids if those are, else by their content, with a key or a position where that is alike."""
    names = [each.name for each in identities]
    if all(names) and len(set(names)) == len(names):
        return names
    times = Counter(each.text for each in identities)
    return [
        each.text if times[each.text] == 1 else f"{each.text} #{each.key[:10] or place}"
        for place, each in enumerate(identities)
    ]


def _some(labels: list[str]) -> str:
    more = ", ..." if len(labels) > _MOST_NAMED else ""
    return ", ".join(map(repr, labels[:_MOST_NAMED])) + more
