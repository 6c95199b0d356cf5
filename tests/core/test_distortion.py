"""Distortions. Images whose pixels hold their own coordinates show where each pixel came from."""

import numpy as np
import pytest
from scipy import ndimage, sparse

import fastnn
from fastnn import Distortion
from tests.core.textbook import flat
from tests.helpers import assert_close

pytestmark = pytest.mark.usefixtures("instruction_set", "nan_filled_memory")
NONE = dict.fromkeys(["rotation", "scale", "shear", "shift", "elastic"], 0)
SHAPES = [(1, 1), (1, 9), (9, 1), (2, 3), (8, 8), (7, 15), (28, 28), (33, 17), (70, 16), (5, 49)]


def sources(distortion, shape, count):
    """The y and the x from which each pixel of `count` images is read."""
    return [distortion.apply(np.repeat([plane * 1.0], count, 0)) for plane in np.indices(shape)]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("float64", 1e-12)])
@pytest.mark.parametrize("shape", SHAPES)
def test_pixels_are_read_bilinearly(shape, dtype, tolerance):
    images = np.random.default_rng(0).random((3, *shape)).astype(dtype)
    assert_close(Distortion(**NONE).apply(images), images, tolerance)
    places = zip(images, *sources(Distortion(), shape, 3), strict=True)
    expected = [ndimage.map_coordinates(i, [y, x], order=1, mode="nearest") for i, y, x in places]
    assert_close(Distortion().apply(images), expected, tolerance)


@pytest.mark.parametrize(
    ("name", "measure"),
    [
        ("rotation", lambda y, x: np.arcsin(y[:, 10, 21] - y[:, 10, 20])),
        ("scale", lambda y, x: x[:, 10, 21] - x[:, 10, 20] - 1),
        ("scale", lambda y, x: y[:, 11, 20] - y[:, 10, 20] - 1),
        ("shear", lambda y, x: x[:, 11, 20] - x[:, 10, 20]),
        ("shift", lambda y, x: (x[:, 10, 20] - 20) / 41),
        ("shift", lambda y, x: (y[:, 10, 20] - 10) / 21),
    ],
)
def test_each_change_is_uniform_up_to_its_limit(name, measure):
    drawn = measure(*sources(Distortion(**NONE | {name: 0.2}), (21, 41), 1500))
    quantiles = np.quantile(drawn, np.linspace(0, 1, 5))
    np.testing.assert_allclose(quantiles, np.linspace(-0.2, 0.2, 5), atol=0.015)


def test_the_elastic_field_is_smooth_and_has_its_deviation_at_the_control_points():
    y, x = sources(Distortion(**NONE | {"elastic": 0.02}), (31, 61), 1500)
    moves = np.array([(y[:, 10, 20] - 10) / 31, (x[:, 10, 20] - 20) / 61, (x[:, 20, 40] - 40) / 61])
    np.testing.assert_allclose(np.cov(moves) / 0.02**2, np.eye(3), atol=0.12)
    assert np.abs(np.diff(x[:, 15, 15:45], 2)).max() < 0.1


def trained(X, n_threads=1, shape=(12, 20), batch=50, **options):
    model = fastnn.MLP([240, 40, 3], n_threads=n_threads)
    model.image_shape, model._network.threads.always = shape, True
    model.input_scaling = options.pop("scaling", None)
    history = model.fit(X, np.arange(X.shape[0]) % 3, 2, batch, **options)
    return model, history


IMAGES = np.random.default_rng(0).integers(0, 256, (1100, 240)).clip(128) - 128


@pytest.mark.parametrize("batch", [1, 50, 1100])
def test_threads_and_the_form_of_the_images_change_nothing(batch):
    models = [
        trained(form(IMAGES), n_threads, batch=batch, distortion=Distortion())[0]
        for form, n_threads in [(np.asarray, 1), (np.uint8, 3), (np.asfortranarray, 2)]
    ]
    for model in models[1:]:
        np.testing.assert_array_equal(flat(model.weights), flat(models[0].weights))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_images_are_scaled_after_they_are_warped(form):
    options = {"scaling": fastnn.Scaling.standardize(IMAGES), "optimizer": fastnn.SGD(0)}
    plain, same = (
        trained(form(IMAGES), distortion=d, **options)[1] for d in (None, Distortion(**NONE))
    )
    assert_close(same.loss, plain.loss, 1e-5)
    # A fixed pattern would survive scaling first, as zeros that no warp can change.
    pattern = np.repeat(IMAGES[:1], 60, axis=0)
    options["scaling"] = fastnn.Scaling(IMAGES[0], 10)
    plain, warped = (
        trained(form(pattern), distortion=d, **options)[1] for d in (None, Distortion())
    )
    assert abs(warped.loss[0] - plain.loss[0]) > 0.1


def test_every_epoch_is_warped_anew_and_validation_never():
    y = np.arange(1100) % 3
    options = {"optimizer": fastnn.SGD(0), "shuffle": False, "validation": (IMAGES, y)}
    model, history = trained(IMAGES, distortion=Distortion(), **options)
    assert history.loss[0] != history.loss[1]
    assert history.validation_loss == [model.evaluate(IMAGES, y)[0]] * 2


@pytest.mark.parametrize(
    ("shape", "message"), [(None, "needs model.image_shape"), ((12, 12), "do not have 240 inputs")]
)
def test_the_shape_must_fit(shape, message):
    with pytest.raises(ValueError, match=message):
        trained(IMAGES, shape=shape, distortion=Distortion())
