from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

from fastnn import data, plots, reference
from fastnn.evaluation import Classification, Regression

AWKWARD = [r"$\bad{$", "<b>x</b>", "_后\x1b"]


def texts(figure):
    root = ElementTree.fromstring(plots.render(figure, "svg"))
    return [element.text.strip() for element in root.findall(".//{*}text")]


def test_confusion_matrix_has_predictions_as_rows_and_literal_labels():
    result = Classification([AWKWARD[0], *AWKWARD], [AWKWARD[1], *AWKWARD])
    figure = plots.confusion_matrix(result, percent=True)
    assert figure.axes[0].get_ylabel() == "predicted"
    assert figure.axes[0].images[0].get_array().tolist() == [[50, 0, 0], [50, 100, 0], [0, 0, 100]]
    assert {r"$\bad{$", "<b>x</b>", r"_后\x1b", "50.0"} <= set(texts(figure))


def test_learning_curves_on_given_axes():
    figure = Figure()
    history = SimpleNamespace(loss=[3, 2, 1], validation_loss=[4, 2, 3], best_epoch=2)
    assert plots.learning_curves(history, figure.add_subplot()) is figure
    training, validation, best = figure.axes[0].lines
    assert (list(training.get_ydata()), list(validation.get_ydata())) == ([3, 2, 1], [4, 2, 3])
    assert best.get_xdata()[0] == 2


@pytest.mark.parametrize(("predicted", "captions"), [([1, 7, 3], ["2 → 7"]), ([1, 2, 3], [])])
def test_sheet_of_mistakes(predicted, captions):
    dataset = data.from_arrays(np.arange(3, dtype="uint8").repeat(20).reshape(3, 4, 5), [1, 2, 3])
    figure = plots.mistakes(Classification(dataset.y, predicted), dataset)
    assert texts(figure) == captions
    assert figure.axes[0].images[0].get_array().compressed().tolist() == [1] * 20 * len(captions)


@pytest.mark.parametrize(("shape", "expected"), [((2, 2), {"unit 1"}), (None, {"1", "$a$"})])
def test_weights_of_the_strongest_units(shape, expected):
    model = SimpleNamespace(
        weights=[np.ones((4, 1)) * [1, -5, 0]], image_shape=shape, columns=("$a$", "b", "c", "d")
    )
    assert expected <= set(texts(plots.weights(model, most=1)))


def test_decision_boundary_of_anything_that_predicts():
    model = SimpleNamespace(predict=lambda X: np.where(X[:, 1] > 0, "_up", "down"))
    figure = plots.decision_boundary(model, [[0, -1], [5, 1]], resolution=4)
    assert figure.axes[0].images[0].get_array()[:, 0].tolist() == [1, 1, 0, 0]
    assert {"_up", "down"} <= set(texts(figure))
    net = reference.NeuralNet(2, [2], reference.Sigmoid())
    figure = plots.decision_boundary(net, [[0, 0], [1, 1]], [0, 1], resolution=3)
    assert figure.axes[0].images[0].get_array().shape == (3, 3)
    with pytest.raises(ValueError, match="needs two inputs"):
        plots.decision_boundary(model, [[1, 2, 3]])


def test_estimates_have_one_range_on_both_axes():
    figure = plots.estimates(Regression([80_000, 3_600_000], [150_000, 3_200_000]))
    plots.render(figure, "svg")
    assert figure.axes[0].get_xlim() == figure.axes[0].get_ylim()


def test_save_follows_the_suffix(tmp_path):
    plots.save(plots.estimates(Regression([1, 2], [1, 3])), tmp_path / "fit.PNG")
    assert (tmp_path / "fit.PNG").read_bytes().startswith(b"\x89PNG")
