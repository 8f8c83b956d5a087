"""Plots of an evaluation's curves, a model's shapelets and a sweep's trials."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from lcspark.evaluation.figures import DESCRIPTIONS, curves
from lcspark.models.shapelet import Shapelet

_MOST_SHAPELETS = 12
_SEARCHED = {"augmentation_factor": "augmentation factor", "n_shapelets": "shapelets"}
_SHOWN = ("events_caught", "false_alarms_per_day", "accuracy")


def plot_curves(models: Sequence[tuple[str, np.ndarray]]) -> Figure:
    """ROC and precision-recall, from each model's name and `probability_counts`."""
    figure = Figure(figsize=(11, 5), layout="constrained")
    roc, precision_recall = figure.subplots(1, 2)
    for _, counts in models:
        false_rates, recalls, precisions = curves(counts)
        roc.plot(np.append(0, false_rates), np.append(0, recalls))
        precision_recall.plot(recalls, precisions)
    roc.set(title="ROC", xlabel="share of normal windows called loss", ylabel="recall")
    precision_recall.set(
        title="At the real share of losses", xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02)
    )
    for text in roc.legend(roc.lines, [name for name, _ in models], loc="lower right").get_texts():
        text.set_parse_math(False)
    return figure


def plot_shapelets(shapelets: Sequence[Shapelet]) -> Figure:
    """The first few, each with the well, time and channel that it was cut from."""
    shown = shapelets[:_MOST_SHAPELETS]
    figure = Figure(figsize=(7, 2.2 * len(shown)), layout="constrained")
    for axes, each in zip(figure.subplots(len(shown), squeeze=False)[:, 0], shown, strict=True):
        axes.plot(each.values)
        axes.set(xlabel="row", ylabel=each.channel_name or f"channel {each.channel}")
        source = f"{each.well} up to {each.time}" if each.well else f"case {each.case} from row {each.start}"
        axes.set_title(f"{source}: {each.gain:.2f} bits", parse_math=False, fontsize="medium")
    return figure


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
