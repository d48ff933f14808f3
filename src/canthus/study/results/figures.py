"""The paper's figures, drawn from plain arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from canthus.datasets.protocol import PosedView
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.rigid import lengths
from canthus.study.experiments.statistics import Calibration

_LANDMARK_COLOURS = ("#0072b2", "#56b4e9", "#d55e00", "#009e73", "#cc79a7")


def _panels(rows: int, columns: int, width: float, height: float, **sharing: Any) -> tuple[Figure, Any]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def cases(rows: Mapping[str, tuple[PosedView, Mask, Mapping[str, Floats]]]) -> Figure:
    """Figure 4. A row is a view, which of its landmarks are visible, and each method's answer."""
    columns = len(next(iter(rows.values()))[2])
    figure, grid = _panels(len(rows), columns, 2.5 * columns, 3.0 * len(rows), sharex=True, sharey=True)
    for panels, (label, (view, visible, answers)) in zip(grid, rows.items(), strict=True):
        panels[0].set_ylabel(f"{label}\ny (mm)")
        for axes, (title, found_mm) in zip(panels, answers.items(), strict=True):
            x, y, z = view.points_mm.T
            axes.scatter(x, y, 1, z, cmap="Greys_r", vmin=z.min() - 90, vmax=z.max() + 15, linewidths=0)
            for true, found, is_visible, colour in zip(view.five_mm, found_mm, visible, _LANDMARK_COLOURS, strict=True):
                axes.plot(*np.transpose([true, found])[:2], color=colour, linewidth=1)
                axes.plot(*true[:2], "o" if is_visible else "s", color=colour, fillstyle="none", markersize=8)
                axes.plot(*found[:2], "x", color=colour)
            axes.set_title(f"{title}\n{lengths(found_mm - view.five_mm).mean():.2f} mm", fontsize=9)
            axes.set_aspect("equal")
    figure.supxlabel("x (mm)", fontsize=10)
    return figure


def error_by_loss(losses: Sequence[float], curves: Mapping[str, Floats]) -> Figure:
    """Figure 5. A curve is (losses, 3): the mean, and its interval's ends."""
    figure, ((axes,),) = _panels(1, 1, 8.5, 4.5)
    percents = 100 * np.array(losses)
    for title, curve in curves.items():
        (line,) = axes.plot(percents, curve[:, 0], "o-", label=title)
        axes.fill_between(percents, curve[:, 1], curve[:, 2], color=line.get_color(), alpha=0.2, linewidth=0)
    axes.set(xlabel="Surface lost (%)", ylabel="Mean error (mm)", yscale="log", xticks=percents)
    axes.yaxis.set_major_formatter("{x:g}")
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def sensitivity(shares: Sequence[float], reaches_mm: Sequence[float], grids_mm: Mapping[str, Floats]) -> Figure:
    """Figure 6. A grid is (shares, reaches) of mean errors."""
    figure, (panels,) = _panels(1, len(grids_mm), 5.5 * len(grids_mm), 4)
    for axes, (title, grid_mm) in zip(panels, grids_mm.items(), strict=True):
        figure.colorbar(axes.imshow(grid_mm, cmap="viridis_r", origin="lower", aspect="auto"), label="Mean error (mm)")
        for (row, column), error_mm in np.ndenumerate(grid_mm):
            colour = "black" if error_mm <= (grid_mm.min() + grid_mm.max()) / 2 else "white"
            axes.text(column, row, f"{error_mm:.2f}", ha="center", va="center", color=colour, fontsize=8)
        axes.set_xticks(range(len(reaches_mm)), [f"{reach_mm:g}" for reach_mm in reaches_mm])
        axes.set_yticks(range(len(shares)), [f"{share:g}" for share in shares])
        axes.set(title=title, xlabel="Discrepancy threshold (mm)", ylabel="Residual weight")
    return figure


def reliability(bins: Calibration, risks: Mapping[str, tuple[Floats, Floats]]) -> Figure:
    """The paper's Figure S3."""
    figure, ((left, right),) = _panels(1, 2, 10, 4)
    left.plot([0, 1], [0, 1], ":", color="grey")
    left.plot(bins.predicted, bins.observed, "o-")
    left.set(xlabel="Predicted visibility", ylabel="Share that is visible")
    for label, (coverage, risk_mm) in risks.items():
        right.plot(100 * coverage, risk_mm, label=label)
    right.set(xlabel="Coverage (%)", ylabel="Mean error of those kept (mm)")
    right.legend(frameon=False)
    return figure


def patterns(titles: Sequence[str], panels_mm: Mapping[str, Mapping[str, Sequence[float]]]) -> Figure:
    """Figure 7. A panel has each method's mean error under each pattern."""
    figure, (panels,) = _panels(1, len(panels_mm), 11, 6, sharey=True)
    for axes, (title, methods) in zip(panels, panels_mm.items(), strict=True):
        height = 0.8 / len(methods)
        for place, (label, errors_mm) in enumerate(methods.items()):
            axes.barh(np.arange(len(titles)) - 0.4 + (place + 0.5) * height, errors_mm, height, label=label)
        axes.set(title=title, xlabel="Mean error (mm)")
    panels[0].set_yticks(range(len(titles)), titles)
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def coarse_errors(metrics: Sequence[str], ways: Mapping[str, Mapping[str, Floats]]) -> Figure:
    """Figure 8. Each way has, for each method, (trials, metrics)."""
    figure, grid = _panels(len(ways), len(metrics), 11, 2.4 * len(ways), sharey=True)
    for panels, (way, methods) in zip(grid, ways.items(), strict=True):
        values = np.array(list(methods.values()))
        for axes, metric, column in zip(panels, metrics, np.moveaxis(values, 2, 0), strict=True):
            axes.barh(list(methods), column.mean(axis=1), xerr=column.std(axis=1), capsize=3)
            axes.set(xlabel=metric, xlim=(0, None))
        panels[0].set_title(way, loc="left", fontsize=10)
    return figure
