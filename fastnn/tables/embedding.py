"""Where an embedding starts, and how each of its rows learns."""

import numpy as np
from numpy.typing import NDArray

from fastnn.tables.encoding import Encoding
from fastnn.tables.settings import T

_Floats = NDArray[np.float64]


class EmbeddingPrior:
    """What the training rows' positions say of each row of an embedding, whatever the targets.

    `row_rates` has four columns for `EmbeddingTrainer`:

    - alone: the factor on the row's own gradient;
    - below: the fraction of the numbers that lie at this knot or below it;
    - rise: the factor on the gradient of the rise to the next knot;
    - slope: the knot's robustly scaled value, along which a number's rows move in a line.
    """

    def __init__(self, encoding: Encoding, positions: NDArray[np.float32]) -> None:
        self._encoding, layout = encoding, encoding.layout
        self._shares, self._scaled = np.zeros(layout.rows), np.zeros(layout.rows)
        self.row_rates = np.zeros((layout.rows, 4), np.float32)
        for (feature, rows), places in zip(self._encoding.spans(), positions.T, strict=True):
            nearest = (places + 0.5).astype(np.intp)
            self._shares[rows] = np.bincount(nearest, minlength=feature.rows) / len(places)
            # As under Adam, a rarer row takes longer steps, but only down to a frequency of 1%.
            self.row_rates[rows, 0] = T["bc"] / np.sqrt(self._shares[rows] + T["p0"])
            if feature.knots is not None:
                self._rate_curve(feature.knots, slice(rows.start, rows.stop - 1))

    def _rate_curve(self, knots: _Floats, rows: slice) -> None:
        shares = self._shares[rows] / self._shares[rows].sum()
        below, rates = np.cumsum(shares).clip(max=1), self.row_rates[rows]
        self._scaled[rows] = _robustly_scaled(knots, shares)
        rates[:, 0] *= T["b"] / T["bc"]
        rates[:, 1], rates[:, 3] = below, self._scaled[rows] * T["c"] ** 0.5
        rates[:, 2] = T["a"] / np.sqrt(len(knots) * (below * (1 - below) + 0.003))

    def draw(self, random: np.random.Generator) -> NDArray[np.float32]:
        """A number starts as its scaled value and some random waves, and a category near zero."""
        embedding = self._encoding.layout.zeros()
        for feature, rows in self._encoding.spans():
            vectors, shares = embedding[rows, : feature.width], self._shares[rows]
            if feature.knots is None:
                spread = T["cati"] * np.sqrt(np.minimum(1, shares / T["p0"]))[:, None]
                vectors[:] = spread * random.standard_normal(vectors.shape)
                continue
            scaled = self._scaled[rows][:-1, None]
            frequencies = T["fr"] * random.standard_normal(feature.width)
            phases = random.uniform(0, 2 * np.pi, feature.width)
            vectors[:-1] = T["ci"] * np.cos(scaled * frequencies + phases)
            vectors[:-1, :1] = scaled
            vectors[:-1] -= shares[:-1] @ vectors[:-1] / shares[:-1].sum()
        return embedding

    def scaled(
        self, embedding: NDArray[np.float32], scales: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """The embedding with each feature's scale multiplied in."""
        counts = [*(feature.rows for feature in self._encoding.features), 1]
        return np.asarray(embedding * np.repeat(np.append(scales, scales[0]), counts)[:, None])

    def fill_unseen(self, embedding: NDArray[np.float32]) -> None:
        """Give a missing value or a new category, if training had none, its feature's mean."""
        for feature, rows in self._encoding.spans():
            vectors, shares = embedding[rows], self._shares[rows]
            mean = shares @ vectors
            for row in (-1, -2) if feature.knots is None else (-1,):
                if shares[row] == 0:
                    vectors[row] = mean


def _robustly_scaled(knots: _Floats, shares: _Floats) -> _Floats:
    """By the quartiles, then clipped softly and standardised, so that a wild value stays near."""
    low, median, high = knots[np.searchsorted(np.cumsum(shares), [0.25, 0.5, 0.75])]
    distances = knots - median
    spread = high - low or np.median(np.abs(distances[distances != 0]))
    scaled = distances / np.hypot(spread, distances / 3)
    scaled -= shares @ scaled
    # Standardised, a value that is hardly ever seen would be huge.
    return np.asarray(scaled / max(np.sqrt(shares @ scaled**2), 0.3))
