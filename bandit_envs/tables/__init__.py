"""Reading users' tables of observations, in any format and shape.

A file is found (folders, sources) and opened as a `Sheet` (formats, layout, stacked, workbooks, records, inspect_logs),
which is narrowed to the rows that count (narrowing). A `Shape` selects its cells (shapes, wide, crowd), and those are
melted into a `LongFrame` (selection, melting) that holds one kind of measure (measures). That is aggregated into a
`Table` (reader) or pivoted into a `Grid` (grid). For a verdict, sampling.py chooses between the two, and looks for
periods and signs of dependence.
"""
