"""The labels of arms, items and periods, held as an integer for each row."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from bandit_envs.arrays import Bools, Ints

TEXT = pd.ArrowDtype(pa.string())  # pandas 3 parses this in a third of the time of its own type for text.
Keys = NDArray[np.uint64]  # These are hashes of labels, so they also match across sheets. The key 0 means no label.
_FIRST_ROWS = 10**5


class Labels(NamedTuple):
    """Each code is a position among the names, or -1 for no label.

    The codes may be as narrow as a byte, which saves a long table much memory. Widen them before multiplying.
    """

    codes: Ints
    names: list[str]

    def merged(self, spelling: Callable[[str], str] = str.strip) -> "Labels":
        """Respell the names. Those that then agree become one label, and an empty one becomes no label."""
        new_codes, names = pd.factorize(np.array([spelling(name) or None for name in self.names], object))
        is_unchanged = len(names) == len(self.names)
        return Labels(self.codes if is_unchanged else np.append(new_codes, -1)[self.codes], list(names))

    def without(self, rows: Bools) -> "Labels":
        """Take the label away from these rows."""
        return Labels(np.where(rows, -1, self.codes), self.names)

    def compacted(self) -> "Labels":
        """Drop the names that no row has."""
        is_kept = np.zeros(len(self.names), bool)
        is_kept[_occurring(self.codes, len(self.names))] = True
        if is_kept.all():
            return self
        return Labels(np.append(is_kept.cumsum() - 1, -1)[self.codes], list(compress(self.names, is_kept)))


def concatenated(parts: Sequence[Labels]) -> Labels:
    """Put the rows of several sheets one after another. Labels with the same name become one."""
    code_of = {name: code for code, name in enumerate(dict.fromkeys(name for part in parts for name in part.names))}
    codes = [np.array([code_of[name] for name in part.names], np.int64)[part.codes] for part in parts]
    return Labels(np.concatenate(codes), list(code_of))


def combined(parts: Sequence[Labels]) -> Labels:
    """Label each row by several columns together. Its name is then theirs as a line of CSV."""
    if len(parts) == 1:
        return parts[0]
    combinations, codes = np.unique([part.codes for part in parts], axis=1, return_inverse=True)
    fields = [[*map(_as_field, part.names), ""] for part in parts]
    names = [
        ",".join(own[code] for own, code in zip(fields, combination, strict=True)) if max(combination) >= 0 else ""
        for combination in combinations.T.tolist()
    ]
    return Labels(codes.ravel(), names).merged()


def factorize(cells: pd.Series) -> tuple[Ints, pd.Index]:
    """Do what `pandas.factorize` does, but keep the codes narrow where it would widen them to eight bytes a row."""
    if cells.dtype == TEXT:
        encoded = pa.table({"cells": cells})["cells"].dictionary_encode().combine_chunks()
        return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pandas()
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        return pd.factorize(cells)
    codes, categories = cells.array.codes, cells.array.categories
    in_order = _occurring(codes, len(categories))
    new_codes = np.full(len(categories) + 1, -1, codes.dtype)
    new_codes[in_order] = np.arange(len(in_order))
    return new_codes.take(codes), categories[in_order]


def keys_of(texts: Sequence[str]) -> Keys:
    return pd.util.hash_array(np.array(texts, object), categorize=False)


def _occurring(codes: Ints, n_labels: int) -> Ints:
    """Return the codes in the order of first appearance. The first rows of a long table usually hold them all."""
    for rows in (codes[:_FIRST_ROWS], codes):
        found: Ints = pd.unique(rows)
        found = found[found >= 0]
        if len(found) == n_labels:
            break
    return found


def _as_field(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text
