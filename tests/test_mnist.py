import copy
import gzip
import pickle

import numpy as np
import pytest
from PIL import Image

from fastnn import mnist
from tests.formats.idx_files import idx_bytes

BYTES = np.array([[[0, 2, 3], [127, 128, 255]], [[1, 2, 3], [4, 5, 6]], [[9, 9, 9], [0, 0, 0]]])
FIRST = [byte / 255 for byte in (0, 2, 3, 127, 128, 255)]


@pytest.fixture
def images_file(tmp_path):
    (tmp_path / "images").write_bytes(gzip.compress(idx_bytes(BYTES)))
    return tmp_path / "images"


@pytest.fixture
def labels_file(tmp_path):
    (tmp_path / "labels").write_bytes(idx_bytes([7, 2, 7]))
    return tmp_path / "labels"


@pytest.fixture
def image(images_file):
    return mnist.read_images(images_file)[0]


@pytest.mark.parametrize(("limit", "count"), [(None, 3), (0, 3), (2, 2), (50, 3)])
def test_limit(images_file, labels_file, limit, count):
    assert mnist.read_labels(labels_file, limit) == [7, 2, 7][:count]
    images = mnist.read_images(images_file, limit)
    np.testing.assert_array_equal(images, BYTES.reshape(3, 6)[:count] / 255)


def test_an_image_is_a_sequence_before_and_after_its_pixels_are_listed(image):
    assert (image.width, image.height) == (3, 2)
    for _ in range(2):
        assert (len(image), list(image), image[-1], image[1:3]) == (6, FIRST, 1.0, FIRST[1:3])
        assert image.pixels == FIRST


def test_changes_to_pixels_last(image):
    image.pixels[0] = 0.5
    image[1] = 0.25
    assert np.asarray(image).tolist() == image.pixels == [0.5, 0.25, *FIRST[2:]]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda image: pickle.loads(pickle.dumps(image))])
def test_copies_are_independent(images_file, clone):
    image = mnist.read_images(images_file)[1]
    twin = clone(image)
    assert (twin.width, twin.height, list(twin)) == (3, 2, list(image))
    twin[0] = 1.0
    assert image[0] == 1 / 255


def test_a_pickled_image_leaves_the_rest_of_its_file_behind(tmp_path):
    (tmp_path / "many").write_bytes(idx_bytes(np.zeros((1000, 10, 10))))
    assert len(pickle.dumps(mnist.read_images(tmp_path / "many")[5])) < 1000


def test_swapped_and_foreign_files_raise_runtime_error(images_file, labels_file):
    with pytest.raises(RuntimeError, match="wrong magic number for labels"):
        mnist.read_labels(images_file)
    with pytest.raises(RuntimeError, match="wrong magic number for images"):
        mnist.read_images(labels_file)
    with pytest.raises(RuntimeError, match="wrong magic number"):
        mnist.read_labels(__file__)


def test_text_picture(image, capsys):
    assert mnist.image_to_string(image) == "  .\n.##"
    mnist.show_image(mnist.Img(2, 2, [0.0099, 0.01, 0.499, 0.5]))
    assert capsys.readouterr().out == " .\n.#\n"
    with pytest.raises(ValueError, match="3 pixels do not fill 2 x 2"):
        mnist.image_to_string(mnist.Img(2, 2, [0, 0, 0]))


def test_png_holds_the_original_bytes(image, tmp_path):
    mnist.image_to_png(image, tmp_path / "digit.png")
    with Image.open(tmp_path / "digit.png") as png:
        np.testing.assert_array_equal(png, BYTES[0])
