import pytest

import fastnn
from fastnn.formats.detect import model_format

NEURONS = "2\n1,-1,0\n-1,1,0\n"


@pytest.mark.parametrize(
    "start", ["Sigmoid\n", "sigmoid\n", "\ufeffTANH\r\n", "My network\n\nReLu\n", '"ReLu";;\n']
)
def test_whatever_loads_as_an_article_network_is_detected_as_one(tmp_path, start):
    path = tmp_path / "network.csv"
    path.write_bytes((start + NEURONS).encode())
    assert model_format(path) == "article"
    assert fastnn.load(path).sizes == (2, 2)


def test_a_model_file_is_detected_whatever_its_name(tmp_path):
    fastnn.MLP([2, 2]).save(tmp_path / "model.csv")
    assert model_format(tmp_path / "model.csv") == "safetensors"


@pytest.mark.parametrize(
    "content", [b"", b"relu,tanh\n1,2\n", b"\0\0\x08\x01\0\0\0\x01\x07", bytes(range(256)) * 999]
)
def test_data_is_no_model(tmp_path, content):
    (tmp_path / "data").write_bytes(content)
    assert model_format(tmp_path / "data") is None
    assert model_format(tmp_path) is None
