import gzip
import json
import multiprocessing
import signal
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import safe_open

import fastnn
from fastnn.core import kernels
from fastnn.formats.idx import IDXError, read_idx
from fastnn.formats.model_file import ModelFileError
from tests.formats.idx_files import idx_bytes
from tests.formats.test_article_text import TEXT
from tests.formats.test_model_file import VERSION_1, rewrite
from tests.helpers import assert_close, needs_posix
from tests.pitfalls.interfaces import SMALL, Article, Handle, examples, trained
from tests.pitfalls.process import limit_growth, measures_the_process

IDX = idx_bytes(np.arange(24).reshape(4, 3, 2), "i2")
INSERTS = st.binary(max_size=4) | st.sampled_from(
    [b"\xff" * 4, b"\x7f\xff\xff\xff", b"\0" * 4, b"9" * 12, b"-", b"e999", b"nan", b",", b"\n"]
)
WORDS = st.text("aé1 \0\x1b", max_size=3)
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | WORDS
    | st.sampled_from(["<U9", "O", "V9", "float64", "sgd", "relu", "poisson"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner),
    max_leaves=4,
)


@st.composite
def altered(draw, content):
    """A few stretches overwritten, inserted or removed, and perhaps the end cut off."""
    content = bytearray(content)
    for _ in range(draw(st.integers(1, 3))):
        start, insert = draw(st.integers(0, len(content))), draw(INSERTS)
        content[start : start + draw(st.sampled_from([len(insert), 0, 1, 9]))] = insert
    return bytes(content[: draw(st.none() | st.integers(0, len(content)))])


@st.composite
def with_one_value_replaced(draw, value):
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 3)) == 3:
        return draw(JSON)
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    value = value.copy()
    value[key] = draw(with_one_value_replaced(value[key]))
    return value


def use_array(path):
    array = read_idx(path)
    assert array.nbytes <= 100


def use_model(path):
    model = fastnn.load(path)
    assert len(model.predict(np.zeros((2, model.sizes[0])))) == 2
    model.save(path, training_state=True)


def use_article_network(path):
    network = Article(SMALL)
    network.model.load(path)
    assert np.isfinite(network.parameters()).all()


def check_reader(contents, use, error, path):
    """Each file must be usable or be refused by name, in little memory and time."""

    @settings(max_examples=300, derandomize=True, deadline=None, database=None)
    @given(contents)
    def check(content):
        path.write_bytes(content)
        signal.alarm(20)
        try:
            use(path)
            message = path.name
        except error as refusal:
            message = str(refusal)
        assert path.name in message
        assert message.isprintable()

    limit_growth(200)
    check()


READERS = {
    "IDX": (altered(IDX), use_array, IDXError),
    "IDX, then gzipped": (altered(IDX).map(gzip.compress), use_array, IDXError),
    "gzipped IDX": (altered(gzip.compress(IDX, mtime=0)), use_array, IDXError),
    "text, by NeuralNet": (altered(TEXT.encode()), use_article_network, RuntimeError),
    "text": (altered(TEXT.encode()), use_model, ModelFileError),
    "safetensors": (altered(VERSION_1.read_bytes()), use_model, ModelFileError),
}


@measures_the_process
@pytest.mark.isolated
@pytest.mark.parametrize("reader", READERS)
def test_an_altered_file_is_usable_or_refused(reader, tmp_path):
    check_reader(*READERS[reader], tmp_path / "altered")


@measures_the_process
@pytest.mark.isolated
def test_an_altered_description_under_a_right_checksum_is_usable_or_refused(tmp_path):
    with safe_open(VERSION_1, "numpy") as file:
        description = json.loads(file.metadata()["fastnn"])
    changes = st.sampled_from(sorted(description)).flatmap(
        lambda key: st.fixed_dictionaries({key: with_one_value_replaced(description[key])})
    )
    contents = changes.map(lambda change: rewrite(tmp_path / "made", change).read_bytes())
    check_reader(contents, use_model, ModelFileError, tmp_path / "altered")


def save_without_room(interface, path, reaction):
    import resource

    signal.signal(signal.SIGXFSZ, reaction)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
    with suppress(OSError):
        interface((50, 50, 3)).model.save(path)


@needs_posix
@pytest.mark.isolated
@pytest.mark.parametrize("interface", [Handle, Article])
@pytest.mark.parametrize("killed", [False, True], ids=["disk full", "killed part-way"])
def test_a_save_that_cannot_finish_leaves_the_old_file_whole(interface, killed, tmp_path):
    interface(SMALL).model.save(path := tmp_path / "model")
    before, reaction = path.read_bytes(), signal.SIG_DFL if killed else signal.SIG_IGN
    fork = multiprocessing.get_context("fork")
    saving = fork.Process(target=save_without_room, args=(interface, path, reaction))
    saving.start()
    saving.join()
    assert saving.exitcode == (-signal.SIGXFSZ if killed else 0)
    assert path.read_bytes() == before


def test_a_checkpoint_moves_between_instruction_sets(instruction_set, tmp_path):
    model, (X, y) = trained(Handle).model, examples(SMALL)
    model.fit(X, y, 1, optimizer=fastnn.Adam())
    model.save(original := tmp_path / "original", training_state=True)
    model.fit(X, y, 1)
    for other in kernels.instruction_sets():
        kernels.limit_instruction_set(other)
        copy = fastnn.load(original)
        copy.save(tmp_path / "again", training_state=True)
        assert (tmp_path / "again").read_bytes() == original.read_bytes()
        copy.fit(X, y, 1)
        assert_close(copy.forward(X), model.forward(X), 1e-5)
