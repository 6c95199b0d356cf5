"""The formal neuron and the perceptron rule. `fastnn.Perceptron` is the same, compiled."""

from collections.abc import Sequence


class Perceptron:
    """A neuron that answers 1 on one side of a hyperplane, and -1 on the other."""

    def __init__(self, n_inputs: int, bias: bool = True) -> None:
        self.weights = [0.0] * n_inputs
        self.bias = 0.0
        self.has_bias = bias

    def weighted_sum(self, x: Sequence[float]) -> float:
        total = self.bias
        for weight, value in zip(self.weights, x, strict=True):
            total += weight * value
        return total

    def predict(self, x: Sequence[float]) -> int:
        return 1 if self.weighted_sum(x) > 0 else -1

    def learn(self, x: Sequence[float], label: int, learning_rate: float = 1.0) -> bool:
        """If `x` is not strictly on its label's side, move that way. Returns whether it moved."""
        if label * self.weighted_sum(x) > 0:
            return False
        step = learning_rate * label
        self.weights = [w + step * value for w, value in zip(self.weights, x, strict=True)]
        if self.has_bias:
            self.bias += step
        return True

    def fit(
        self,
        X: Sequence[Sequence[float]],
        y: Sequence[int],
        epochs: int = 1000,
        learning_rate: float = 1.0,
    ) -> list[int]:
        """Each epoch's number of mistakes. The last is 0 if the rule has converged."""
        mistakes = []
        for _ in range(epochs):
            examples = zip(X, y, strict=True)
            mistakes.append(sum(self.learn(x, label, learning_rate) for x, label in examples))
            if mistakes[-1] == 0:
                break
        return mistakes
