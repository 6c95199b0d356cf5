import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import fastnn
from fastnn.sklearn import TableClassifier, TableRegressor
from tests.messy import homes


@parametrize_with_checks([TableClassifier(), TableRegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [TableClassifier, TableRegressor])
def test_column_names_are_checked(kind):
    check_dataframe_column_names_consistency(kind.__name__, kind(effort=1))


def test_an_estimator_trains_the_model_that_the_one_call_does():
    frame = homes()
    X = frame.drop("price").to_pandas()
    estimator = TableRegressor(effort=1).fit(X, frame["price"].to_numpy())
    expected = fastnn.train(frame, target="price", effort=1).predict(frame)
    np.testing.assert_array_equal(estimator.predict(X), expected)
    assert estimator.left_out_ == {"home": "identifier"}


def test_numbers_and_dates_that_a_frame_holds_as_text_are_read():
    frame = homes().to_pandas()
    y = frame.pop("price")
    text = frame.assign(
        area=frame["area"].astype(str).fillna(" "), sold=frame["sold"].dt.strftime("%d/%m/%Y")
    )
    clean, untidy = (TableRegressor(effort=1).fit(X, y) for X in (frame, text))
    np.testing.assert_allclose(untidy.predict(text), clean.predict(frame))
    text.loc[7, "area"] = "about 5.1"
    with pytest.raises(ValueError, match="7, column 'area'"):
        TableRegressor().fit(text, y)


def test_a_grid_search_needs_no_pipeline():
    frame = homes().to_pandas()
    dear = np.where(frame.pop("price") > 1.45e6, "dear", "cheap")
    search = GridSearchCV(TableClassifier(), {"effort": [1, 2]}, cv=2, error_score="raise")
    assert search.fit(frame, dear).best_score_ > 0.85
    assert search.predict(frame.iloc[0].to_dict()) == search.predict(frame)[0]


def test_several_targets_are_scored_by_name():
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = pl.DataFrame({"low": X[:, 0], "high": X[:, 1] + 100})
    estimator = TableRegressor(effort=1).fit(X, y)
    assert estimator.score(X, y[:, ::-1]) == pytest.approx(estimator.score(X, y))


def test_a_counter_is_left_out_with_a_warning_but_business_days_are_kept():
    noise, days = np.random.default_rng(0).random(260), np.arange(364).reshape(-1, 7)[:, :5].ravel()
    with pytest.warns(UserWarning, match="counts the rows is not used: 'sample'"):
        TableRegressor(effort=1).fit(pl.DataFrame({"sample": range(260), "noise": noise}), noise)
    X, y = pl.DataFrame({"day": days, "noise": noise}), np.sin(days / 40)
    assert TableRegressor(effort=1).fit(X, y).score(X, y) > 0.9


def test_an_arrow_table_of_polars_categories():
    frame = pl.DataFrame({"k": ["a", None, "b"] * 40}).cast(pl.Categorical)
    y = np.arange(120) % 3
    assert TableClassifier(effort=1).fit(pa.table(frame), y).score(pa.table(frame), y) == 1


@pytest.mark.parametrize("kind", [TableClassifier, TableRegressor])
def test_masks_are_refused(kind):
    X, y = np.random.default_rng(0).random((40, 2)), np.arange(40) % 3
    fitted = kind(effort=1).fit(X, y)
    for call in kind(effort=1).fit, fitted.score:
        with pytest.raises(ValueError, match="X has masked"):
            call(np.ma.masked_greater(X, 0.9), y)
        with pytest.raises(ValueError, match="y has masked"):
            call(X, np.ma.masked_equal(y, 2))


@pytest.mark.parametrize("unit", ["M", "Q"])
def test_periods_are_used(unit):
    periods = pd.Series(pd.period_range("2020", periods=12, freq=unit).repeat(10))
    X, y = pd.DataFrame({"when": periods.mask(periods.index < 5)}), np.arange(120) // 60
    fitted = TableClassifier(effort=1).fit(X, y)
    assert fitted.model_.kinds == fastnn.train(X, y, effort=1).kinds
    assert fitted.score(X, y) == 1


def test_a_counter_among_objects_and_a_slip_in_a_label_are_warned_of():
    rows = [[i, "ab"[i % 2]] for i in range(60)]
    with pytest.warns(UserWarning, match="counts the rows is not used: 'x0'"):
        TableClassifier(effort=1).fit(rows, ["yes", "no"] * 30)
    with pytest.warns(UserWarning, match="'yes' and 'yes.' look like one class"):
        TableClassifier(effort=1).fit([row[1:] for row in rows], ["yes.", *["no", "yes"] * 30][:60])
