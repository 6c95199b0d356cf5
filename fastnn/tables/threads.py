"""Runs independent jobs side by side. Each spends its time in compiled code, without the GIL."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Event, Thread
from typing import TypeVar

_Result = TypeVar("_Result")


def side_by_side(jobs: Sequence[Callable[[Event], _Result]], threads: int) -> list[_Result]:
    """Each job's result. A job should return soon once the event that it is given is set.

    The calling thread takes jobs too, so it sees Ctrl-C, and finishes alone if no thread can start.
    """
    waiting, stop = deque(enumerate(jobs)), Event()
    results: dict[int, _Result] = {}
    errors: list[Exception] = []

    def work() -> None:
        while not stop.is_set():
            try:
                number, job = waiting.popleft()
            except IndexError:
                return
            try:
                results[number] = job(stop)
            except Exception as error:
                errors.append(error)
                stop.set()

    helpers = []
    try:
        with suppress(RuntimeError):
            for _ in range(min(threads, len(jobs)) - 1):
                helper = Thread(target=work, name="fastnn")
                helper.start()
                helpers.append(helper)
        work()
        for helper in helpers:
            helper.join()
    finally:
        stop.set()
    if errors:
        raise errors[0]
    return [results[number] for number in range(len(jobs))]
