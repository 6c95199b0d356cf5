"""One untidy table, and the forms in which people keep it."""

from datetime import date, timedelta

import numpy as np
import polars as pl


def homes(rows=400, seed=0):
    random = np.random.default_rng(seed)
    town = random.choice(["Köln", "Bad Ems, Lahn", "NA"], rows)
    area, garden = random.uniform(40, 1500, rows).round(3), random.random(rows) < 0.5
    days = random.integers(0, 1000, rows)
    price = 400 * area + 9e4 * garden + 2e5 * (town == "Köln") + 50 * days + 1e6
    return pl.DataFrame(
        {
            "home": [f"{seed}{i:05}x" for i in range(rows)],
            "town": town,
            "zip": random.choice(["01067", "50667"], rows),
            "area": pl.Series(area).scatter(range(3, rows, 19), None),
            "rooms": pl.Series(random.integers(1, 6, rows)).scatter(range(5, rows, 23), None),
            "garden": pl.Series(garden).scatter(range(7, rows, 31), None),
            "sold": [
                None if i % 29 == 9 else date(2020, 1, 1) + timedelta(int(d))
                for i, d in enumerate(days)
            ],
            "price": (price + random.normal(0, 1e4, rows)).round(2),
        }
    )


def _written(name, write):
    def form(frame, folder):
        write(frame, folder / name)
        return folder / name

    return form


def _german(frame, path):
    commas = pl.selectors.float().cast(pl.String).str.replace(".", ",", literal=True)
    text = frame.with_columns(commas).write_csv(
        separator=";", date_format="%d.%m.%Y", line_terminator="\r\n"
    )
    text = text.replace("true", "WAHR").replace("false", "FALSCH")
    path.write_bytes(("\ufeffHäuser;;\r\n\r\n" + text).encode())


FORMS = {
    "CSV": _written("homes.csv", pl.DataFrame.write_csv),
    "German CSV": _written("german.csv", _german),
    "American tabs": _written(
        "us.txt", lambda frame, path: frame.write_csv(path, separator="\t", date_format="%m/%d/%Y")
    ),
    "Parquet": _written("homes.parquet", pl.DataFrame.write_parquet),
    "workbook": _written("homes.xlsx", lambda frame, path: frame.write_excel(path, position="B3")),
    "Polars": lambda frame, _: frame,
    "lazy Polars": lambda frame, _: frame.lazy(),
    "Arrow": lambda frame, _: frame.to_arrow(),
    "pandas": lambda frame, _: frame.to_pandas(),
    "pandas' own types": lambda frame, _: (
        frame.to_pandas().convert_dtypes().astype({"town": "category"})
    ),
    "pandas on Arrow": lambda frame, _: frame.to_pandas(use_pyarrow_extension_array=True),
    "all as text": lambda frame, _: frame.with_columns(pl.col("sold").dt.strftime("%d/%m/%Y")).cast(
        pl.String
    ),
}
