import gzip
import hashlib
import itertools
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from fastnn import data, mnist
from fastnn.data import named
from tests.formats.idx_files import idx_bytes

IMAGES = np.arange(6 * 2 * 3, dtype=np.uint8).reshape(6, 2, 3)
LABELS = np.array([1, 2, 3, 1, 2, 3], np.uint8)
ARRAYS = dict(zip(named.FILES, (IMAGES, LABELS, IMAGES[:2], LABELS[:2]), strict=True))


def write_set(folder, rename=lambda name: name, pack=gzip.compress, arrays=ARRAYS):
    for name, array in arrays.items():
        path = folder / rename(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pack(idx_bytes(array)))
    return folder


def assert_is_the_set(loaded):
    assert loaded.train.X.tolist() == IMAGES.reshape(6, 6).tolist()
    assert (loaded.train.y.tolist(), loaded.test.y.tolist()) == (LABELS.tolist(), [1, 2])
    assert loaded.train.image_shape == (2, 3)


@pytest.mark.parametrize("pack", [gzip.compress, bytes])
@pytest.mark.parametrize(
    "rename",
    [
        lambda name: name,
        lambda name: name[:-3].replace("-idx", ".idx"),
        lambda name: f"{name[:-3]}/{name[:-3]}",
        lambda name: f"MNIST/raw/{name}",
        lambda name: "emnist-letters-" + name.replace("t10k", "test"),
        str.upper,
    ],
)
def test_idx_folders_as_people_have_them(tmp_path, rename, pack):
    assert_is_the_set(data.load(write_set(tmp_path, rename, pack)))


def test_a_model_gets_the_test_set_unless_the_training_file_is_named(tmp_path):
    model = SimpleNamespace(sizes=(6, 3), labels=LABELS[:3], columns=None, target_name=None)
    sources = write_set(tmp_path), tmp_path / named.FILES[0], tmp_path / named.FILES[2]
    assert [len(data.load_for(model, source)) for source in sources] == [2, 6, 2]


def test_two_sets_are_never_mixed(tmp_path):
    write_set(tmp_path / "MNIST/raw")
    write_set(tmp_path / "FashionMNIST/raw", arrays={n: a + 1 for n, a in ARRAYS.items()})
    with pytest.raises(data.DataError, match="several sets"):
        data.load(tmp_path)
    assert_is_the_set(data.load(tmp_path / "MNIST/raw" / named.FILES[0]))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ((LABELS, IMAGES), "swapped"),
        ((IMAGES, IMAGES), "swapped"),
        ((IMAGES, LABELS[:5]), "6 images, but .* 5 labels"),
        ((IMAGES,), "labels or targets are missing"),
        ((), "no IDX files"),
    ],
)
def test_faulty_folders(tmp_path, arrays, message):
    write_set(tmp_path, arrays=dict(zip(named.FILES, arrays, strict=False)))
    with pytest.raises(data.DataError, match=message):
        data.load(tmp_path)


def test_npz_with_its_own_test_set(tmp_path):
    one_hot = np.eye(4)[LABELS]
    arrays = {"x_train": IMAGES, "y_train": LABELS[:, None], "X_test": IMAGES[:2]}
    np.savez(tmp_path / "set.npz", **arrays, y_test=one_hot[:2])
    assert_is_the_set(data.load(tmp_path / "set.npz"))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"a": IMAGES}, r"its arrays are \['a'\]"),
        ({"X": IMAGES, "y": LABELS[:2]}, "6 examples, but"),
        ({"X": [[1.0], [np.nan]], "y": [0, 1]}, "example 1 hold NaN"),
        ({"X": IMAGES, "y": np.ones((6, 2))}, "not one value per example"),
        ({"X": np.array([{}]), "y": [0]}, "not a whole NumPy file"),
    ],
)
def test_faulty_npz(tmp_path, arrays, message):
    np.savez(tmp_path / "set.npz", **arrays)
    with pytest.raises(data.DataError, match=message):
        data.load(tmp_path / "set.npz")


def test_digits_and_unknown_names():
    digits = data.load("digits").train
    assert (digits.X.shape, digits.image_shape) == ((1797, 64), (8, 8))
    with pytest.raises(data.DataError, match="minst: there is no such file"):
        data.load("minst")


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture
def mirrors(tmp_path, monkeypatch):
    """Serve on loopback, and return a function that points `mnist` at some of its folders."""
    good = write_set(tmp_path / "site/good")
    write_set(tmp_path / "site/page", pack=lambda _: b"<html>Sign in</html>")
    hashes = tuple(hashlib.sha256((good / name).read_bytes()).hexdigest() for name in named.FILES)
    monkeypatch.setenv("FASTNN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)

    def use(*folders):
        urls = tuple(f"http://127.0.0.1:{server.server_port}/{folder}/" for folder in folders)
        download = named.Download(urls, hashes)
        monkeypatch.setattr(named, "DOWNLOADS", {"mnist": download, "fashion-mnist": download})

    handler = partial(QuietHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield use
        server.shutdown()


def test_download_tries_each_mirror_and_then_uses_the_cache(mirrors):
    mirrors("gone", "page", "good")
    assert_is_the_set(data.load("mnist"))
    mirrors()
    assert_is_the_set(data.load("MNIST"))
    with pytest.raises(data.DataError, match="could not be downloaded"):
        data.load("fashion-mnist")


def test_failed_download_caches_nothing_and_says_where_files_go(mirrors, tmp_path):
    mirrors("gone", "page")
    with pytest.raises(data.DataError, match=r"answered 404.*wrong checksum") as error:
        data.load("mnist")
    folder = tmp_path / "cache/mnist"
    assert str(folder) in str(error.value)
    assert not list(folder.iterdir())
    write_set(folder, lambda name: name[:-3].replace("-idx", ".idx"), bytes)
    assert_is_the_set(data.load("mnist"))


def test_labels_with_further_columns_use_the_first(tmp_path):
    wide = {name: np.c_[a, a + 7, 0 * a] if a.ndim == 1 else a for name, a in ARRAYS.items()}
    assert_is_the_set(data.load(write_set(tmp_path, arrays=wide)))
    assert mnist.read_labels(tmp_path / named.FILES[1], 2) == [1, 2]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["set.npy", "set.npz", "picture.png", "picture.tif"])
def test_any_damage_is_a_data_error(tmp_path, name):
    path, is_picture = tmp_path / name, name.startswith("picture")
    if is_picture:
        Image.fromarray(np.eye(4, dtype=np.uint8) * 255).save(path)
    else:
        (np.save if name == "set.npy" else np.savez_compressed)(path, IMAGES)
    whole, refused = path.read_bytes(), 0
    for place, bit in itertools.product(range(len(whole)), (1, 64)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ bit]) + whole[place + 1 :])
        try:
            data.read_picture(path) if is_picture else data.load(path, labelled=False)
        except data.DataError:
            refused += 1
    assert refused > 20
