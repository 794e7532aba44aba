"""A panel for each term."""

import math
from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri  # type: ignore[import-untyped, unused-ignore]

from ._blocks import Block, FactorBlock, LinearBlock, RandomBlock, SmoothBlock
from ._columns import Floats
from ._effects import Effect, Estimate

CURVE_POINTS, SURFACE_POINTS, MOST_ACROSS, MOST_IN_LEGEND = 200, 50, 3, 10


def _curve(axes: Axes, x: Floats, effect: Effect, z: float, label: str | None = None) -> None:
    (line,) = axes.plot(x, effect.values, label=label)
    half = z * effect.standard_errors
    axes.fill_between(x, effect.values - half, effect.values + half, color=line.get_color(), alpha=0.25, linewidth=0)


def _curves(axes: Axes, estimate: Estimate, block: SmoothBlock, z: float) -> None:
    x = np.linspace(block.splines[0].low, block.splines[0].high, CURVE_POINTS, dtype=np.float64)
    for level in block.levels:
        _curve(axes, x, estimate.effect(block.name, [x], level), z, str(level))
    if block.by is not None and len(block.levels) <= MOST_IN_LEGEND:
        axes.legend(title=block.by)
    axes.set(xlabel=block.margins[0].column)


def _surface(axes: Axes, estimate: Estimate, block: SmoothBlock, level: object, z: float) -> None:
    """Colour is the effect, and the dashed lines give its band's half-width. Further columns are held at mid-range."""
    x, y = np.meshgrid(*(np.linspace(spline.low, spline.high, SURFACE_POINTS) for spline in block.splines[:2]))
    held = [(spline.low + spline.high) / 2 for spline in block.splines[2:]]
    effect = estimate.effect(block.name, [x, y, *held], level)
    axes.figure.colorbar(axes.contourf(x, y, effect.values, levels=14), ax=axes)
    lines = axes.contour(x, y, z * effect.standard_errors, levels=4, colors="white", linestyles="--", linewidths=0.8)
    axes.clabel(lines, fmt="±%.2g", fontsize="small")
    title = block.name if block.by is None else f"{block.name}={level}"
    title += "".join(f", {margin.column} = {at:.3g}" for margin, at in zip(block.margins[2:], held, strict=True))
    axes.set(xlabel=block.margins[0].column, ylabel=block.margins[1].column, title=title)


def _is_surface(block: Block) -> bool:
    return isinstance(block, SmoothBlock) and len(block.splines) > 1


def _panel(axes: Axes, estimate: Estimate, block: Block, level: object, z: float) -> None:
    axes.set(title=block.name)
    if isinstance(block, SmoothBlock):
        if _is_surface(block):
            _surface(axes, estimate, block, level, z)
        else:
            _curves(axes, estimate, block, z)
    elif isinstance(block, LinearBlock):
        x = np.linspace(block.low, block.high, CURVE_POINTS, dtype=np.float64)
        _curve(axes, x, estimate.effect(block.name, [x]), z)
        axes.set(xlabel=block.column)
    elif isinstance(block, FactorBlock):
        values, errors, _ = estimate.effect(block.name)
        axes.errorbar(range(len(values)), values, z * errors, fmt="o")
        axes.set_xticks(range(len(values)), map(str, block.levels))
        axes.set(xlabel=block.column)
    elif isinstance(block, RandomBlock):
        values, errors, _ = estimate.effect(block.name)
        order = np.argsort(values)
        quantiles = ndtri((np.arange(len(values)) + 0.5) / len(values))
        axes.errorbar(quantiles, values[order], z * errors[order], fmt=".", ecolor=("C0", 0.25))
        axes.set(xlabel="normal quantile")


def draw(estimate: Estimate, names: Sequence[str], coverage: float) -> Figure:
    if not 0 < coverage < 1:
        raise ValueError(f"coverage is {coverage}, but must be between 0 and 1")
    panels = [
        (block, level)
        for block in map(estimate.block, names)
        for level in (block.levels if isinstance(block, SmoothBlock) and _is_surface(block) else [None])
    ]
    if not panels:
        raise ValueError("there is no term to plot")
    down = math.ceil(len(panels) / MOST_ACROSS)
    across = math.ceil(len(panels) / down)
    figure = plt.figure(figsize=(4.2 * across, 3.2 * down), layout="constrained")
    for k, (block, level) in enumerate(panels, 1):
        _panel(figure.add_subplot(down, across, k), estimate, block, level, float(ndtri((1 + coverage) / 2)))
    return figure
