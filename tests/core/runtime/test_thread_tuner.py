"""The thread tuner on a fake clock. Each test has a process, as tuners share a hint."""

import pytest

from fastnn.core.runtime.thread_tuner import ThreadTuner

pytestmark = pytest.mark.isolated

ONE_THREAD = 4e9  # cycles a second


class Machine:
    """Runs a tuner's intervals in no real time. A team is `speed_up` times one thread's speed."""

    def __init__(self, speed_up, unit_cycles=1e5):
        self.tuner, self.now = ThreadTuner(), 1000.0
        self.speed_up, self.unit_cycles = speed_up, unit_cycles

    def interval(self, stall=0.0):
        interval = self.tuner.next_interval(self.now, self.unit_cycles)
        speed = ONE_THREAD * (1 if interval["alone"] else self.speed_up)
        cycles = max(interval["seconds"] * speed, self.unit_cycles)
        start, self.now = self.now, self.now + cycles / speed + stall
        self.tuner.record_interval(interval, start, self.now, cycles)
        return interval, cycles

    def efficiency(self, seconds):
        """The work done in this time, as a fraction of what the faster way would have done."""
        start, cycles = self.now, 0
        while self.now < start + seconds:
            cycles += self.interval()[1]
        return cycles / (self.now - start) / (ONE_THREAD * max(self.speed_up, 1))


@pytest.mark.parametrize("speed_up", [0.05, 0.5, 0.9, 1.1, 2, 16])
@pytest.mark.parametrize("unit_cycles", [1e4, 1e7])
def test_it_settles_on_the_faster_way_and_trials_cost_little(speed_up, unit_cycles):
    machine = Machine(speed_up, unit_cycles)
    machine.efficiency(2)
    assert machine.efficiency(20) > 0.97


def test_a_tie_goes_to_the_team():
    machine = Machine(0.98)
    machine.efficiency(1)
    assert sum(machine.interval()[0]["alone"] for _ in range(100)) < 50


def test_it_starts_with_the_team():
    assert not Machine(2).interval()[0]["alone"]


def test_a_hopeless_team_is_dropped_within_milliseconds():
    assert Machine(0.1).efficiency(0.03) > 0.8


@pytest.mark.parametrize(("before", "after"), [(2, 0.3), (0.3, 2)])
def test_it_follows_a_change_of_load(before, after):
    machine = Machine(before)
    machine.efficiency(5)
    machine.speed_up = after
    machine.efficiency(0.3)
    assert machine.efficiency(1) > 0.95


def test_one_interruption_does_not_cost_the_team_for_long():
    machine = Machine(2)
    machine.efficiency(1)
    while machine.tuner.next_interval(machine.now, 1e5)["alone"]:
        machine.interval()
    machine.interval(stall=0.05)
    assert machine.efficiency(1) > 0.9


def test_a_slow_start_after_a_pause_is_not_held_against_the_team():
    machine = Machine(2)
    machine.efficiency(1)
    machine.now += 10
    machine.interval(stall=0.05)
    assert machine.efficiency(0.1) > 0.97


def test_a_new_tuner_starts_alone_while_another_has_just_found_the_machine_crowded():
    crowded = Machine(0.05)
    while not crowded.interval()[0]["trial"]:
        pass
    crowded.interval()
    assert ThreadTuner().next_interval(crowded.now, 1e5)["alone"]
    assert not ThreadTuner().next_interval(crowded.now + 1, 1e5)["alone"]
