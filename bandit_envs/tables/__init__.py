"""Reading users' tables of observations, in any format and shape.

A file is opened as a `Sheet` (sources, layout, formats). A `Shape` selects its cells (shapes, wide, crowd), and those
are melted into a `LongFrame` (selection, melting). That is aggregated into a `Table` (reader) or pivoted into a `Grid`
(grid). For a verdict, sampling.py chooses between the two, and looks for periods and signs of dependence.
"""
