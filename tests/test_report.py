import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from fastnn import data
from fastnn.evaluation import evaluate
from fastnn.recipe import Recipe, train
from fastnn.report import write_report

LABELS = np.array(["<b>x</b>", '"><script>$x^{$'])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.pictures = set(), set(), {}
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag == "img":
            svg = dict(attrs)["src"].removeprefix("data:image/svg+xml;base64,")
            self.pictures[dict(attrs)["alt"]] = ElementTree.fromstring(base64.b64decode(svg))

    def handle_data(self, data):
        self.texts.add(data)


@pytest.fixture
def report(tmp_path):
    def report(shape, y):
        splits = data.split(
            data.from_arrays(np.random.default_rng(0).integers(0, 256, (60, *shape), "uint8"), y)
        )
        model = train(splits, Recipe(hidden=(3,), epochs=2)).model
        result = evaluate(model, splits.test)
        write_report(tmp_path / "report.html", model, splits.test, result, title="<i>$title</i>")
        page = Page(tmp_path / "report.html")
        assert {result.headline(), "<i>$title</i>"} <= page.texts
        assert not page.tags & {"b", "i", "script", "link", "a"}
        return page

    return report


def test_labels_stay_text_in_the_page_and_its_pictures(report):
    page = report((4, 4), LABELS[np.arange(60) % 2])
    assert set(LABELS) <= page.texts
    assert set(LABELS) <= set(page.pictures["Confusion matrix"].itertext())
    assert "Mistakes: true → predicted" in page.pictures


def test_regression(report):
    page = report((3,), np.linspace(0, 1, 60))
    assert "Largest errors" in page.texts
    assert {"Learning curves", "Estimates against true values"} <= set(page.pictures)
