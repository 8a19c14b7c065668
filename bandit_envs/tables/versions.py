"""Reading tables that each hold one version's scores on the same items, as the two sides of a gate do."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.grid import Grid, grid_of
from bandit_envs.tables.long_frame import MeltedSheet, joined
from bandit_envs.tables.measures import joined_if_comparable
from bandit_envs.tables.melting import Shape, melt_for_grid, melt_for_table
from bandit_envs.tables.reader import open_all, shape_of
from bandit_envs.tables.sampling import find_items
from bandit_envs.tables.shapes import ArmCount, Long
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.sources import title_of
from bandit_envs.tables.words import ITEMS, listed, quoted


def read_versions(
    tables: Mapping[str, Any], options: TableArguments, clip_to: tuple[float, float] | None
) -> dict[str, Grid]:
    """Return a grid of one arm for each table, under its name. The arms in two tables may well be called alike."""
    melted = {name: _melted(name, replace(options, data=data)) for name, data in tables.items()}
    all_parts = [part for _, parts in melted.values() for part in parts]
    values = joined_if_comparable(all_parts, options).values  # Times now have one unit in all tables.
    grids = {}
    for name, (own_options, parts) in melted.items():
        frame = joined([part.frame for part in parts])
        frame, values = frame.with_columns(value=values[: len(frame.data)]), values[len(frame.data) :]
        with checks.blaming(title_of(tables[name], name)):
            if len(frame.names) > 1:
                raise ValueError(
                    f"it holds {len(frame.names):,} versions ({quoted(frame.names, 6)}), and a gate takes one from "
                    "each side; choose it with --where, --columns or --sheet"
                )
            if frame.is_empty:
                raise ValueError("it holds no scores")
        grids[name] = grid_of(frame, [part.sheet.account for part in parts], own_options, clip_to)
    return grids


def _melted(name: str, options: TableArguments) -> tuple[TableArguments, list[MeltedSheet]]:
    shape = shape_of(options, ArmCount.ONE)
    parts = []
    for title, sheet in open_all(shape, one_arm=name):
        with checks.blaming(title):
            try:
                parts.append(melt_for_grid(_with_items_found(shape, sheet), sheet))
            except ValueError as error:  # A gate has no such flag.
                raise ValueError(str(error).replace("--paired needs", "a gate needs")) from None
    return shape.options, parts


def _with_items_found(shape: Shape, sheet: Sheet) -> Shape:
    """Find the column of items as `advise` would. Repeats are averaged only if the user named the items."""
    if shape.options.item_column is not None:
        return shape
    if len(sheet.header) == 2 and isinstance(shape, Long) and (named := sheet.called((*ITEMS, "id"))):
        shape = replace(shape, options=replace(shape.options, item_column=sheet.header[named[0]]))  # It may be numbers.
    part = melt_for_table(shape, sheet.quiet_copy())
    if part.frame.is_empty:
        raise ValueError("it holds no scores")
    found = find_items(part, shape)
    if found is None or found.item_column is None:
        return shape
    if part.frame.with_columns(item=found.keys).has_repeats():
        raise ValueError(
            f"it has several scores for one {quoted(listed(found.item_column))}. To average those, or to tell them "
            "apart by a further column, name the items with --item-column"
        )
    return replace(shape, options=replace(shape.options, item_column=found.item_column))
