"""Where an embedding starts, and how each of its rows learns."""

import numpy as np
from numpy.typing import NDArray

from fastnn.tables.encoding import Encoding

_Floats = NDArray[np.float64]

# A row that fewer of the examples use is rare: it starts nearer zero, and learns more slowly.
_RARE = 0.01
# How fast a knot moves on its own, and how fast the rises between knots change.
_KNOT_RATE, _RISE_RATE = 0.02, 1.0
# The least and the most by which a rise's own height multiplies its rate.
_FLATTEST, _STEEPEST = 0.1, 30
# The sizes of a category's first vector and of a number's first waves, and the waves' frequency.
_CATEGORY_SIZE, _WAVE_SIZE, _WAVE_FREQUENCY = 0.1, 0.25, 1.5


class EmbeddingPrior:
    """What the training rows' positions say of each row of an embedding, whatever the targets.

    `row_rates` has four columns for `EmbeddedInputs`:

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
            # As under Adam, a row that is used less takes longer steps, unless it is rare.
            self.row_rates[rows, 0] = 1 / np.sqrt(self._shares[rows] + _RARE)
            if feature.knots is not None:
                self._rate_curve(feature.knots, slice(rows.start, rows.stop - 1))
        # The rows from which a curve rises to its next knot, and the curve of each.
        self._rises = np.flatnonzero(self.row_rates[:, 2])
        owners = np.repeat(np.arange(layout.count), [f.rows for f in encoding.features])
        self._curves = owners[self._rises]

    def _rate_curve(self, knots: _Floats, rows: slice) -> None:
        shares = self._shares[rows] / self._shares[rows].sum()
        below, rates = np.cumsum(shares).clip(max=1), self.row_rates[rows]
        self._scaled[rows] = _robustly_scaled(knots, shares)
        rates[:, 0] *= _KNOT_RATE
        rates[:, 1], rates[:, 3] = below, self._scaled[rows]
        rates[:-1, 2] = _RISE_RATE / np.sqrt(len(knots) * (below * (1 - below) + 0.003))[:-1]

    def sharpened(self, embedding: NDArray[np.float32]) -> NDArray[np.float32]:
        """`row_rates`, with each curve's shared out among its rises by their heights so far.

        Where the target has a threshold, the curve then grows a step, and stays calm elsewhere.
        """

        def relative(values: _Floats) -> _Floats:
            totals, counts = np.bincount(self._curves, values), np.bincount(self._curves)
            return np.asarray(values * counts[self._curves] / totals[self._curves])

        rises = embedding[self._rises + 1].astype(np.float64) - embedding[self._rises]
        heights = relative(np.sqrt(np.einsum("ri,ri->r", rises, rises)) + 1e-30)
        row_rates = self.row_rates.copy()
        row_rates[self._rises, 2] *= relative(heights.clip(_FLATTEST, _STEEPEST))
        return row_rates

    def draw(self, random: "np.random.Generator") -> NDArray[np.float32]:
        """A number starts as its scaled value and some random waves, and a category near zero."""
        embedding = self._encoding.layout.zeros()
        for feature, rows in self._encoding.spans():
            vectors, shares = embedding[rows, : feature.width], self._shares[rows]
            if feature.knots is None:
                spread = _CATEGORY_SIZE * np.sqrt(np.minimum(1, shares / _RARE))[:, None]
                vectors[:] = spread * random.standard_normal(vectors.shape)
                continue
            scaled = self._scaled[rows][:-1, None]
            frequencies = _WAVE_FREQUENCY * random.standard_normal(feature.width)
            phases = random.uniform(0, 2 * np.pi, feature.width)
            vectors[:-1] = _WAVE_SIZE * np.cos(scaled * frequencies + phases)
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
