"""Well-known sets by name.

MNIST is by Yann LeCun, Corinna Cortes and Christopher Burges; Fashion-MNIST by Han Xiao, Kashif
Rasul and Roland Vollgraf; the 8×8 digits by Ethem Alpaydin and Cenk Kaynak.
"""

import os
from pathlib import Path
from typing import NamedTuple

from fastnn._utils.extras import require
from fastnn.data.arrays import wrap
from fastnn.data.dataset import DataError, Dataset

FILES = (
    "train-images-idx3-ubyte.gz",
    "train-labels-idx1-ubyte.gz",
    "t10k-images-idx3-ubyte.gz",
    "t10k-labels-idx1-ubyte.gz",
)


class Download(NamedTuple):
    mirrors: tuple[str, ...]
    sha256: tuple[str, ...]  # In the order of FILES.


DOWNLOADS = {
    "mnist": Download(
        (
            "https://ossci-datasets.s3.amazonaws.com/mnist/",
            "https://storage.googleapis.com/cvdf-datasets/mnist/",
        ),
        (
            "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
            "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
            "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
            "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
        ),
    ),
    "fashion-mnist": Download(
        (
            "https://storage.googleapis.com/tensorflow/tf-keras-datasets/",
            "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        ),
        (
            "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
            "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
            "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
            "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
        ),
    ),
}
NAMES = (*DOWNLOADS, "digits")


def fetch(name: str) -> Path:
    """Return the cache folder of `mnist` or `fashion-mnist`, downloading what it lacks.

    The cache is under the environment variable `FASTNN_CACHE`, or else in the user's cache folder.
    """
    import pooch

    download = DOWNLOADS[name]
    folder = Path(os.environ.get("FASTNN_CACHE") or pooch.os_cache("fastnn")) / name
    for file, sha256 in zip(FILES, download.sha256, strict=True):
        # A file put here by hand may be unpacked or packed again, so only downloads are hashed.
        if not any(folder.glob(file.removesuffix(".gz").replace("-", "?") + "*")):
            _download(download.mirrors, file, sha256, folder)
    return folder


def digits() -> Dataset:
    """The 1,797 handwritten digits of 8×8 pixels that come with scikit-learn."""
    bunch = require("sklearn.datasets", "scikit-learn", "The digits set").load_digits()
    return wrap(bunch.images.astype("uint8"), bunch.target)


def _download(mirrors: tuple[str, ...], file: str, sha256: str, folder: Path) -> None:
    import pooch
    import requests

    failures = []
    for mirror in mirrors:
        try:
            pooch.retrieve(mirror + file, f"sha256:{sha256}", fname=file, path=folder)
        except requests.HTTPError as error:
            failures.append(f"{mirror} answered {str(error).partition(':')[0]}")
        except requests.RequestException:
            failures.append(f"{mirror} is out of reach")
        except ValueError:
            failures.append(f"{mirror} sent a file with the wrong checksum")
        else:
            return
    raise DataError(
        f"{file} could not be downloaded ({'; '.join(failures)}). "
        f"Put {', '.join(FILES)} in {folder}, or name a folder that holds them"
    )
