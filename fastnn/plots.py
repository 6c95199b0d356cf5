"""Pictures of training, mistakes and what a network has learnt. Needs matplotlib.

Each function draws on `ax`, or else on a new figure that belongs to no window, and returns the
figure. A notebook shows it, and `save` writes it.
"""

import io
import math
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn import Distortion, TableModel
from fastnn._utils.atomic import atomic_path
from fastnn._utils.extras import require
from fastnn._utils.text import amount, printable
from fastnn.data import Dataset
from fastnn.data.arrays import unmasked
from fastnn.evaluation.importance import Importance
from fastnn.evaluation.models import Predictor
from fastnn.evaluation.probabilities import Probabilities
from fastnn.evaluation.scores import Classification, Regression

require("matplotlib", "matplotlib", "Drawing")

import matplotlib  # noqa: E402
from matplotlib.axes import Axes  # noqa: E402
from matplotlib.colors import CenteredNorm, ListedColormap, PowerNorm  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402
from matplotlib.ticker import MaxNLocator  # noqa: E402

_MOST_NUMBERED_CLASSES = 20
_MOST_TICKS = 60
_MOST_POINTS = 5_000


class Curves(Protocol):
    """What is drawn of a `fastnn.History`."""

    @property
    def loss(self) -> Sequence[float]: ...
    @property
    def validation_loss(self) -> Sequence[float]: ...
    @property
    def best_epoch(self) -> int | None: ...


class Weighted(Protocol):
    """What is drawn of a `fastnn.MLP`."""

    @property
    def weights(self) -> Sequence[NDArray[Any]]: ...
    @property
    def image_shape(self) -> tuple[int, int] | None: ...
    @property
    def columns(self) -> tuple[str, ...] | None: ...


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        return render(self, "png")


def learning_curves(history: Curves, ax: Axes | None = None, unit: str = "epoch") -> Figure:
    """Draw the training and validation loss by epoch, and mark the epoch that was kept."""
    ax = _axes(ax, 6.4, 3.8)
    for name, losses in ("training", history.loss), ("validation", history.validation_loss):
        if len(losses):
            marker = "o" if len(losses) <= 30 else ""
            ax.plot(range(1, len(losses) + 1), losses, marker=marker, markersize=3, label=name)
    if history.best_epoch:
        ax.axvline(history.best_epoch, color="grey", linestyle=":", label=f"best {unit}")
    ax.set(xlabel=unit, ylabel="loss")
    if 0 < 30 * min(history.loss, default=0) < max(history.loss, default=0):
        ax.set_yscale("log")
    else:
        ax.set_ylim(bottom=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.grid(alpha=0.3)
    ax.legend()
    return _figure(ax)


def confusion_matrix(
    result: Classification, percent: bool = False, ax: Axes | None = None
) -> Figure:
    """Draw counts, or percentages of each true class, with predictions as rows."""
    n = len(result.labels)
    side = min(3.2 + 0.33 * n, 11)
    ax = _axes(ax, side + 0.6, side)
    matrix = result.percentages if percent else result.confusion
    # The diagonal dwarfs the mistakes, which are what one looks for.
    norm = PowerNorm(0.4, vmin=0, vmax=matrix.max())
    ax.imshow(matrix, cmap="Blues", norm=norm)
    ax.set(xlabel="true" + " (each column adds up to 100%)" * percent, ylabel="predicted")
    if n <= _MOST_TICKS:
        names = [_text(label) for label in result.labels]
        tilt: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(range(n), names, **(tilt if max(map(len, names)) > 3 else {}))
        ax.set_yticks(range(n), names)
    if n <= _MOST_NUMBERED_CLASSES:
        for row, column in np.argwhere(matrix):
            value = matrix[row, column]
            colour = "white" if norm(value) > 0.6 else "black"
            text = f"{value:.1f}" if percent else str(value)
            ax.text(column, row, text, ha="center", va="center", color=colour, size=9)
    return _figure(ax)


def examples(dataset: Dataset, most: int = 40, ax: Axes | None = None) -> Figure:
    """Draw the first images of a set with their labels."""
    captions = [_text(label, 12) for label in dataset.y[:most]]
    return _sheet(_images(dataset, np.arange(len(dataset))[:most]), captions, ax, cmap="gray_r")


def distortions(
    dataset: Dataset, distortion: Distortion | None = None, most: int = 6, ax: Axes | None = None
) -> Figure:
    """Draw the first images, each followed by nine of the warps that training would see."""
    images = _images(dataset, np.arange(len(dataset))[:most]).repeat(10, axis=0)
    warped = (distortion or Distortion()).apply(images)
    warped[::10] = images[::10]
    return _sheet(warped, ["original", *[""] * 9] * (len(images) // 10), ax, cmap="gray_r")


def mistakes(
    result: Classification, dataset: Dataset, most: int = 40, ax: Axes | None = None
) -> Figure:
    """Draw the first misclassified images, each captioned "true → predicted"."""
    shown = result.mistakes[:most]
    pairs = [(_text(result.true[i], 11), _text(result.predicted[i], 11)) for i in shown]
    arrow = "\n→ " if any(len(true + predicted) > 10 for true, predicted in pairs) else " → "
    captions = [arrow.join(pair) for pair in pairs]
    return _sheet(_images(dataset, shown), captions, ax, cmap="gray_r")


def estimates(result: Regression, ax: Axes | None = None) -> Figure:
    """Draw a regression's estimates against the true values."""
    ax = _axes(ax, 4.8, 4.6)
    shown = slice(None, None, math.ceil(len(result.true) / _MOST_POINTS))
    ax.scatter(result.true[shown], result.predicted[shown], s=12, alpha=0.6, rasterized=True)
    middle = float(result.true.mean())
    ax.axline((middle, middle), slope=1, color="grey", linestyle=":")
    # One range for both axes gives them the same ticks.
    ends = (*ax.get_xlim(), *ax.get_ylim())
    limits = min(ends), max(ends)
    ax.set(xlabel="true", ylabel="predicted", xlim=limits, ylim=limits, aspect="equal")
    ax.locator_params(nbins=4)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(_amount)
    return _figure(ax)


def calibration(probabilities: Probabilities, ax: Axes | None = None) -> Figure:
    """Draw how often each probability came true. A larger dot stands for more examples."""
    ax = _axes(ax, 4.8, 4.6)
    counts, predicted, observed = np.array(probabilities.calibration).T
    ax.axline((0, 0), slope=1, color="grey", linestyle=":")
    ax.plot(predicted, observed, linewidth=1)
    ax.scatter(predicted, observed, 10 + 150 * counts / counts.max(), clip_on=False)
    ax.set(xlabel="probability", ylabel="came true", xlim=(0, 1), ylim=(0, 1), aspect="equal")
    return _figure(ax)


def importance(found: Sequence[Importance], most: int = 20, ax: Axes | None = None) -> Figure:
    """Draw the columns that the model relies on most."""
    found = found[:most]
    ax = _axes(ax, 6.4, 0.9 + 0.26 * len(found))
    ax.barh(range(len(found)), [entry.rise for entry in found])
    ax.set_yticks(range(len(found)), [_text(entry.column) for entry in found])
    ax.set(xlabel=f"rise in {found[0].measure} when shuffled", ylim=(len(found) - 0.5, -0.5))
    ax.xaxis.set_major_formatter(_amount)
    ax.locator_params("x", nbins=6)
    return _figure(ax)


def weights(model: Weighted, most: int = 40, ax: Axes | None = None) -> Figure:
    """Draw the first layer's weights, red where positive and blue where negative.

    A model of images gets one picture per unit, and any other a map of inputs by units. If there
    are more than `most` units, those with the largest weights are shown.
    """
    if isinstance(model, TableModel):
        raise TypeError(
            "a TableModel is an ensemble, whose weights belong to no single column; for one MLP, "
            "train on plain numbers with hidden layers, as in fastnn.train(table, hidden=[64])"
        )
    layer = np.asarray(model.weights[0])
    units = np.sort(np.argsort(-np.linalg.norm(layer, axis=0), kind="stable")[:most])
    if model.image_shape:
        fields = layer.T[units] / np.maximum(np.abs(layer).max(axis=0)[units, None], 1e-30)
        pictures, captions = fields.reshape(-1, *model.image_shape), [f"unit {u}" for u in units]
        return _sheet(pictures, captions, ax, cmap="RdBu_r", norm=CenteredNorm())
    ax = _axes(ax, 8, min(1.6 + 0.22 * len(layer), 12))
    image = ax.imshow(layer[:, units], cmap="RdBu_r", norm=CenteredNorm(), aspect="auto")
    ax.set(xlabel="unit", ylabel="input")
    ax.set_xticks(range(len(units)), [str(unit) for unit in units], size=7, rotation=90)
    if len(layer) <= _MOST_TICKS:
        names = model.columns or range(len(layer))
        ax.set_yticks(range(len(layer)), [_text(name) for name in names])
    _figure(ax).colorbar(image, ax=ax, label="weight")
    return _figure(ax)


def decision_boundary(
    model: Predictor,
    X: ArrayLike,
    y: ArrayLike | None = None,
    resolution: int = 300,
    ax: Axes | None = None,
) -> Figure:
    """Colour the plane by the class that a model of two inputs predicts, under the points `X`.

    Parameters
    ----------
    model : object
        Anything whose `predict` takes a matrix of rows, or an article `NeuralNet`.
    X : array-like of shape (n_points, 2)
    y : array-like of shape (n_points,), optional
        The labels to colour the points by; by default, the predicted ones.
    resolution : int
        The number of predictions along each axis.
    """
    points = unmasked(X, "X").astype(np.float64)
    if points.ndim != 2 or points.shape[1] != 2:
        raise ValueError(f"a decision boundary needs two inputs, but X has shape {points.shape}")
    margin = np.where(np.ptp(points, axis=0) > 0, 0.1 * np.ptp(points, axis=0), 1)
    across, up = np.linspace(points.min(0) - margin, points.max(0) + margin, resolution).T
    regions = _predict(model, np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2))
    truth = _predict(model, points) if y is None else unmasked(y, "y")
    labels, codes = np.unique(np.concatenate([regions, truth]), return_inverse=True)
    if len(labels) > 20:
        raise ValueError(f"a decision boundary shows at most 20 classes, got {len(labels):,}")
    colours = matplotlib.colormaps["tab10" if len(labels) <= 10 else "tab20"](range(len(labels)))
    ax = _axes(ax, 5.6, 4.8)
    ax.imshow(
        codes[: len(regions)].reshape(resolution, resolution),
        ListedColormap(colours),
        vmin=-0.5,
        vmax=len(labels) - 0.5,
        alpha=0.25,
        aspect="auto",
        origin="lower",
        interpolation="nearest",
        extent=(across[0], across[-1], up[0], up[-1]),
    )
    for code, label in enumerate(labels):
        group = points[codes[len(regions) :] == code]
        name = " " + _text(label)  # Legends drop names that start with an underscore.
        ax.scatter(group[:, 0], group[:, 1], 22, color=colours[code], ec="white", label=name)
    ax.legend(loc="upper right")
    first, second = getattr(model, "columns", None) or ("input 1", "input 2")
    ax.set(xlabel=_text(first), ylabel=_text(second))
    return _figure(ax)


def render(figure: Figure, file_format: str) -> bytes:
    """Return the figure as the bytes of a file, such as "png", "svg" or "pdf"."""
    buffer = io.BytesIO()
    # SVG keeps text as text, so the viewer's fonts supply the scripts that ours lack.
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.fonttype": "none"}):
        if file_format == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=file_format, dpi=120)
    return buffer.getvalue()


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write the figure, whole or not at all, in the format that the file's suffix names."""
    content = render(figure, Path(path).suffix[1:].lower() or "png")
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)


def _axes(ax: Axes | None, width: float, height: float) -> Axes:
    return ax or _Figure((width, height), layout="constrained").add_subplot()


def _figure(ax: Axes) -> Figure:
    figure = ax.figure.figure  # The root, even from a subfigure.
    assert isinstance(figure, Figure)
    return figure


def _amount(value: float, position: float) -> str:
    return amount(value)


def _text(value: object, longest: int = 24) -> str:
    """Short, and with nothing that matplotlib would read as mathematics."""
    text = printable(value)
    return (text if len(text) <= longest else text[: longest - 1] + "…").replace("$", r"\$")


def _predict(model: Predictor, points: NDArray[np.float64]) -> NDArray[Any]:
    if hasattr(model, "per_eval_backprop"):  # The article's networks take one example at a time.
        return np.array([model.predict(point) for point in points.tolist()])
    return np.asarray(model.predict(points)).reshape(len(points))


def _images(dataset: Dataset, indices: NDArray[np.intp]) -> NDArray[Any]:
    if dataset.image_shape is None:
        raise ValueError("the examples are not images, so they cannot be drawn")
    return np.reshape(dataset.X[indices], (-1, *dataset.image_shape))


def _sheet(images: NDArray[Any], captions: list[str], ax: Axes | None, **colours: Any) -> Figure:
    """Lay images out ten to a row, as one picture: an Axes for each would take seconds."""
    count, height, width = images.shape
    columns = min(max(count, 1), 10)
    rows = max(1, math.ceil(count / columns))
    spacing = 1.5 if any("\n" in caption for caption in captions) else 1.3
    down, across = math.ceil(spacing * height), math.ceil(1.1 * width)
    sheet = np.full((rows * down, columns * across), np.nan)
    ax = _axes(ax, 0.9 * columns + 0.2, 0.9 * rows * down / across + 0.2)
    for i, image in enumerate(images):
        top, left = i // columns * down, i % columns * across
        sheet[top : top + height, left : left + width] = image
        if captions:
            below = left + width / 2 - 0.5, top + 1.07 * height - 0.5
            ax.text(*below, captions[i], ha="center", va="top", size=8)
    ax.imshow(sheet, interpolation="nearest", **colours)
    ax.set_axis_off()
    return _figure(ax)
