import json
from typing import NamedTuple

import pytest
from sklearn.datasets import load_wine

from fastnn.cli import main

LABELS = ["<b>x</b>", "[red]=1+1[/blue]", "=\x1b[31mrosé"]


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run the command in an empty folder, and require the exit code `expect`."""
    monkeypatch.chdir(tmp_path)

    def run(command, *paths, expect=0):
        with pytest.raises(SystemExit) as stop:
            main([*command.split(), *map(str, paths)])
        outcome = Outcome(stop.value.code, *capsys.readouterr())
        assert outcome.code == expect, outcome.err
        return outcome

    return run


@pytest.fixture
def wine(tmp_path):
    """The rows of `wine.csv`: unscaled measurements, with labels that look like markup."""
    bunch = load_wine()
    rows = [[*bunch.feature_names, "cultivar"]]
    rows += [[*map(str, x), LABELS[y]] for x, y in zip(bunch.data, bunch.target, strict=True)]
    write_rows(tmp_path / "wine.csv", rows)
    return rows


def write_rows(path, rows, separator=","):
    path.write_text("".join(separator.join(row) + "\n" for row in rows), encoding="utf-8")
