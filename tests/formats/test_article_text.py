import math

import pytest

from fastnn.formats.article_text import ArticleNetwork, FormatError, read, write

TEXT = "TanH\nTrue\n2,1\n0.5,-1.25,3.0\n1e-05,0.1,-2.0\n0.30000000000000004,7.0,8.5\n"
LAYERS = [[[0.5, -1.25, 3.0], [1e-5, 0.1, -2.0]], [[0.1 + 0.2, 7.0, 8.5]]]
NETWORK = ArticleNetwork("TanH", True, LAYERS)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.txt"


def test_writing_keeps_every_digit(path):
    write(path, NETWORK)
    assert path.read_text() == TEXT


SPELLINGS = {
    "plain": TEXT,
    "windows": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "no last newline": TEXT.strip(),
    "empty rows": "\n" + TEXT.replace("\n", "\n,,\n\n"),
    "padded by a spreadsheet": TEXT.replace("\n", ",,\n"),
    "title": "My network, second try\n\n" + TEXT,
    "upper case": TEXT.upper(),
    "spaces after commas": TEXT.replace(",", ", "),
    "spaces": TEXT.replace(",", " "),
    "tabs": TEXT.replace(",", "\t"),
    "decimal commas": TEXT.replace(",", ";").replace(".", ","),
    "quoted": '"' + TEXT.strip().replace(",", '","').replace("\n", '"\n"') + '"',
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_reading(path, spelling):
    path.write_bytes(SPELLINGS[spelling].encode())
    assert read(path) == NETWORK


def test_older_files_lack_the_second_line(path):
    path.write_text(TEXT.replace("True\n", ""))
    assert read(path) == NETWORK._replace(average_gradient=False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "truncated"),
        ("TanH\nTrue\n", "ends before the layers' sizes"),
        (TEXT.replace("TanH", "Swish\x1b"), r"unknown activation on line 1: 'Swish\\x1b'"),
        (TEXT.replace("2,1", "2,0"), "whole numbers from 1, on line 3"),
        (TEXT.replace("2,1", "2,1000000000000"), "ends before neuron 2 of layer 2"),
        (TEXT.replace("True", "Maybe"), "line 2: 'Maybe'"),
        (TEXT[:-5], "line 6 has 2 values"),
        (TEXT.replace("0.1,", ""), "line 5 has 2 values"),
        (TEXT.replace("0.1,", ","), "finite number on line 5: ''"),
        (TEXT.replace("7.0", "nan"), "finite number on line 6: 'nan'"),
        (TEXT + "1,2,3\n", "line 7 comes after the last neuron"),
        ("\x89PNG\xff", "not a text file"),
    ],
)
def test_bad_files_are_refused_by_name_and_cause(path, text, cause):
    path.write_bytes(text.encode("latin-1"))
    with pytest.raises(FormatError, match=rf"net\.txt: .*{cause}"):
        read(path)


@pytest.mark.parametrize(
    "change",
    [
        {"activation": "Swish"},
        {"layers": []},
        {"layers": [LAYERS[0], [[1.0, 2.0]]]},
        {"layers": [LAYERS[0], [[1.0, math.inf, 2.0]]]},
    ],
)
def test_a_network_that_could_not_be_read_back_is_not_written(path, change):
    path.write_text(TEXT)
    with pytest.raises(ValueError, match="cannot save"):
        write(path, NETWORK._replace(**change))
    assert path.read_text() == TEXT
