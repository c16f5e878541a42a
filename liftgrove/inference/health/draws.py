"""The things that were given an arm independently: units, or whole clusters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from liftgrove.arrays import Floats, Ints

LEAST_EXPECTED_MIXING = 20


@dataclass(frozen=True)
class Draws:
    """`arm` and `first` (a unit's position) have one entry per draw.

    `of_unit` gives each unit's draw, and is None when every unit is its own.
    """

    arm: Ints
    first: Ints
    of_unit: Ints | None = None

    @property
    def count(self) -> int:
        return len(self.arm)

    @property
    def noun(self) -> str:
        return "units" if self.of_unit is None else "clusters"

    def spread(self, per_draw: Ints) -> Ints:
        return per_draw if self.of_unit is None else per_draw[self.of_unit]

    def earliest(self, time: Floats) -> Floats:
        if self.of_unit is None:
            return time
        earliest = np.full(self.count, np.nan)
        np.fmin.at(earliest, self.of_unit, time)
        return earliest


def first_members(group: Ints) -> Ints:
    """The position of each group's first member, for groups numbered without gaps."""
    first = np.full(group.max() + 1, len(group))
    np.minimum.at(first, group, np.arange(len(group)))
    return first


def mixing(group: Ints, arm: Ints, probability: Floats | None = None) -> tuple[int, float]:
    """How many members differ in arm from their group's first, and how many would by chance."""
    leader = first_members(group)[group]
    later = np.flatnonzero(leader != np.arange(len(group)))
    led_arm = arm[leader[later]]
    shares = np.bincount(arm) / len(arm)
    same = shares[led_arm] if probability is None else probability[later, led_arm]
    return int(np.count_nonzero(arm[later] != led_arm)), float((1 - same).sum())


def find_draws(arm: Ints, groupings: Sequence[Ints]) -> Draws:
    """The first grouping whose members mostly share an arm, or else the units themselves."""
    for group in groupings:
        mixed, by_chance = mixing(group, arm)
        if mixed == 0 or (by_chance >= LEAST_EXPECTED_MIXING and mixed < by_chance / 2):
            of_unit = np.unique(group * (arm.max() + 1) + arm, return_inverse=True)[1]
            first = first_members(of_unit)
            if len(first) < len(arm):
                return Draws(arm[first], first, of_unit)
    return Draws(arm, np.arange(len(arm)))
