"""A table's model in C: its categories, the encoding of each column, and the ensemble."""

import numpy as np

from fastnn.export.c_interface import Interface, add_interface
from fastnn.export.c_layers import add_network
from fastnn.export.c_source import Source, for_each, literal
from fastnn.mlp.head import Head
from fastnn.tables import TableModel
from fastnn.tables.encoding import Encoding

_DOUBLE = np.dtype(np.float64)

# The arithmetic of tables/_embedding.pyx.
_ENCODING = """
/* A feature turns one column into `width` of a member's inputs. It owns `rows` rows of the
 * member's embedding: one for each knot or category, and the last for a missing value. */
static const struct ${p}feature {
    size_t column, width, rows;
    const double *knots; /* NULL for categories */
    double unit, period; /* of a date's cycle, or 0 */
} ${p}features[] = {
%(features)s
};

/* A value's row, with a fraction if it lies between two knots. */
static float ${p}position(const struct ${p}feature *feature, double value) {
    const double *knots = feature->knots;
    size_t below = 0, above = feature->rows - 2;
    if (feature->period > 0) {
        value = floor(value / feature->unit);
        const double whole_turns = floor(value / feature->period) * feature->period;
        value -= whole_turns;
    }
    if (!isfinite(value)) return (float)(above + 1);
    if (!knots) /* what is no category's code is an unknown category, as the last code is */
        return value >= 0 && value < (double)above && value == floor(value) ? (float)value
                                                                            : (float)above;
    if (value <= knots[0]) return 0;
    if (value >= knots[above]) return (float)above;
    while (above - below > 1) {
        const size_t middle = below + (above - below) / 2;
        if (knots[middle] <= value) below = middle;
        else above = middle;
    }
    return (float)((double)below + (value - knots[below]) / (knots[above] - knots[below]));
}

/* One member's inputs. An embedding ends in a spare row, so there is always a next one. */
static void ${p}embed(const float *embedding, const float *positions, float *inputs) {
    for (size_t i = 0; i < %(count)d; i++) {
        const size_t row = (size_t)positions[i];
        const float fraction = positions[i] - (float)row;
        const float *low = embedding + %(stride)d * row, *high = low + %(stride)d;
        for (size_t j = 0; j < ${p}features[i].width; j++)
            *inputs++ = low[j] + fraction * (high[j] - low[j]);
        embedding += %(stride)d * ${p}features[i].rows;
    }
}
"""

_CODE = """
static const struct {
    const char *const *names;
    size_t count;
} ${p}categories[${P}INPUTS] = {
%s
};

static int ${p}is_space(char c) { return c == ' ' || (c >= '\\t' && c <= '\\r'); }

double ${p}code(size_t column, const char *text) {
    size_t length = 0, code = 0;
    if (!text || column >= ${P}INPUTS || !${p}categories[column].names) return (double)NAN;
    while (${p}is_space(*text)) text++;
    for (size_t i = 0; text[i]; i++)
        if (!${p}is_space(text[i])) length = i + 1;
    if (length == 0) return (double)NAN;
    for (; code < ${p}categories[column].count; code++) {
        const char *name = ${p}categories[column].names[code];
        size_t same = 0;
        while (same < length && name[same] == text[same]) same++;
        if (same == length && !name[same]) break;
    }
    return (double)code;
}
"""


def add_table_model(source: Source, model: TableModel) -> str:
    """Add all of the model, and return a sentence about it."""
    _add_encoding(source, model._encoding, model._embeddings[0].shape[1])
    _add_logits(source, model)
    add_interface(source, Interface(len(model.columns), model.columns, _head(model), _DOUBLE))
    source.strings(
        "kinds",
        list(model.kinds.values()),
        "Each input's kind. A boolean is 0 or 1, a datetime is seconds since 1970 in UTC, a time "
        "is seconds since midnight, a duration is seconds, and a category is its code. NAN is a "
        "missing value of any kind.",
    )
    _add_categories(source, model._encoding)
    sizes = "-".join(map(str, model.members[0].sizes))
    return f"A table's {model.task}, by the mean of {len(model.members)} networks of {sizes}."


def _head(model: TableModel) -> Head:
    width, names = model.members[0].sizes[-1], model.target_names or None
    if model.labels is None:
        return Head("squared_error", "identity", width, None, model._target_scaling, names)
    return Head("cross_entropy", "softmax", width, model.labels)


def _add_encoding(source: Source, encoding: Encoding, stride: int) -> None:
    lines = []
    for number, feature in enumerate(encoding.features):
        knots = "NULL" if feature.knots is None else source.array(f"knots_{number}", feature.knots)
        cycle = ", ".join(literal(value, _DOUBLE) for value in feature.cycle or (0, 0))
        lines.append(
            f"    {{{feature.column}, {feature.width}, {feature.rows}, {knots}, {cycle}}},"
        )
    source.define(_ENCODING % {"features": "\n".join(lines), "count": len(lines), "stride": stride})


def _add_logits(source: Source, model: TableModel) -> None:
    count, sizes = len(model._encoding.features), model.members[0].sizes
    position = "${p}position(${p}features + i, inputs[${p}features[i].column])"
    body = [
        source.local("positions", np.float32, count),
        source.local("embedded", np.float32, sizes[0]),
        source.local("own", np.float32, sizes[-1]),
        for_each(count, f"positions[i] = {position}"),
        for_each(sizes[-1], "logits[i] = 0"),
    ]
    stack_before = source.stack_bytes
    for number, (member, embedding) in enumerate(
        zip(model.members, model._embeddings, strict=True)
    ):
        source.stack_bytes = stack_before  # the members are of one shape, and run one at a time
        body += [
            f"${{p}}embed({source.array(f'embedding_{number}', embedding)}, positions, embedded);",
            f"{add_network(source, member, f'member_{number}')}(embedded, own);",
            for_each(sizes[-1], f"logits[i] += own[i] / {len(model.members)}"),
        ]
    source.function("void ${p}logits(const double *inputs, float *logits)", body)


def _add_categories(source: Source, encoding: Encoding) -> None:
    if all(column.kind != "category" for column in encoding.columns):
        return
    lines = []
    for number, column in enumerate(encoding.columns):
        names, count = "NULL", len(column.categories)
        if column.kind == "category":  # C has no empty arrays, and every category may be rare
            names = source.strings(f"categories_{number}", column.categories or [""])
        lines.append(f"    {{{names}, {count}}},")
    source.declare(
        "The code of a category in UTF-8, known or not, in the input with this number. "
        "NAN for NULL or blank text, and for an input of another kind.",
        "double ${p}code(size_t column, const char *text);",
    )
    source.define(_CODE % "\n".join(lines))
