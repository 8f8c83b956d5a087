"""Figures as plain-text tables."""

from collections.abc import Sequence

from lcspark.domain.support.text_table import aligned
from lcspark.evaluation.figures import DESCRIPTIONS, Figures


def side_by_side(models: Sequence[tuple[str, Figures]]) -> str:
    """A column a model, with 95% intervals in brackets."""
    every = [figures for _, figures in models]
    rows = [["", *(name for name, _ in models)]]
    rows += [[heading, *(it.show(name) for it in every)] for name, (heading, _) in DESCRIPTIONS.items()]
    rows.append(["wells, losses, normal days", *(f"{it.wells}, {it.losses}, {it.normal_days:.1f}" for it in every)])
    rows.append(["labelled time scored", *("-" if it.coverage is None else f"{it.coverage:.0%}" for it in every)])
    return aligned(rows)
