"""What the tools keep in `model.notes`. Users write there too, so nothing is taken on trust."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Curves(NamedTuple):
    loss: list[float]
    validation_loss: list[float]
    best_epoch: int | None


class Notes(NamedTuple):
    """Each is `None` or empty if it is missing, or if a user's own note has its name."""

    recipe: dict[str, Any]
    history: Curves | None
    held_out: dict[str, str] | None
    source: object
    white_level: float | None
    picture_fill: float | None
    day_first: bool | None
    decimal_mark: str | None
    identifiers: tuple[str, ...]
    n_unnamed_inputs: int | None
    target_spreads: tuple[float, ...]


def read_notes(notes: Mapping[str, Any]) -> Notes:
    recipe, held_out = _mapping(notes.get("recipe")), _mapping(notes.get("held_out"))
    is_record = "inputs_sha256" in held_out and all(isinstance(v, str) for v in held_out.values())
    day_first, width = notes.get("day_first"), notes.get("n_unnamed_inputs")
    return Notes(
        {str(name): value for name, value in recipe.items()},
        _curves(_mapping(notes.get("history"))),
        held_out if is_record else None,
        notes.get("source"),
        _positive(notes.get("white_level"), most=1e300),
        _positive(notes.get("picture_fill"), most=1),
        day_first if isinstance(day_first, bool) else None,
        mark if (mark := notes.get("decimal_mark")) in (".", ",") else None,
        _sequence(notes.get("identifiers"), str),
        width if isinstance(width, int) else None,
        _sequence(notes.get("target_spreads"), float),
    )


def _mapping(note: object) -> dict[Any, Any]:
    return note if isinstance(note, dict) else {}


def _sequence(note: object, kind: type) -> tuple[Any, ...]:
    is_whole = isinstance(note, list) and all(isinstance(item, kind) for item in note)
    return tuple(note) if is_whole and isinstance(note, list) else ()


def _positive(note: object, most: float) -> float | None:
    return note if isinstance(note, int | float) and 0 < note <= most else None


def _curves(note: dict[Any, Any]) -> Curves | None:
    loss, validation_loss, best_epoch = (note.get(name) for name in Curves._fields)
    if not (isinstance(loss, list) and isinstance(validation_loss, list)):
        return None
    are_numbers = all(isinstance(value, int | float) for value in loss + validation_loss)
    is_whole = are_numbers and isinstance(best_epoch, int | None)
    return Curves(loss, validation_loss, best_epoch) if is_whole else None
