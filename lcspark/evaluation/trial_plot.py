"""A sweep's trials, against the two things that it searches first."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from lcspark.evaluation.figures import DESCRIPTIONS

_SEARCHED = {"augmentation_factor": "augmentation factor", "n_shapelets": "shapelets"}
_SHOWN = ("events_caught", "false_alarms_per_day", "accuracy")


def plot_trials(trials: Sequence[dict[str, Any]]) -> Figure:
    """From rows of the `trials` table. Each kind of classifier has a colour; a cross stopped early."""
    figure = Figure(figsize=(10, 9), layout="constrained")
    kinds = sorted({trial["classifier"] for trial in trials})
    for row, name in zip(figure.subplots(len(_SHOWN), len(_SEARCHED), sharey="row"), _SHOWN, strict=True):
        for axes, (setting, heading) in zip(row, _SEARCHED.items(), strict=True):
            for colour, kind in enumerate(kinds):
                for status, marker in (("finished", "o"), ("stopped early", "x")):
                    if own := [it for it in trials if (it["classifier"], it["status"]) == (kind, status)]:
                        points = [it[setting] for it in own], [it[name] for it in own]
                        axes.plot(*points, marker, color=f"C{colour}", alpha=0.7, label=f"{kind}, {status}")
            axes.set(xlabel=heading, ylabel=DESCRIPTIONS[name][0], xticks=sorted({it[setting] for it in trials}))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure
