"""Random assignments of units to groups, and the weight that each puts in each cell."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from kxray.core import Floats, Ints

# For speed alone: one pass over many rows tallies several shuffles, by their joint groups.
_UNITS_A_JOINT_GROUP, _MOST_JOINT_GROUPS = 200, 100


@dataclass(frozen=True)
class Shuffles:
    packs: list[Ints]  # each unit's groups in a few shuffles, as the digits of one number
    groups: int
    digits: int
    count: int

    @classmethod
    def of(cls, codes: Ints, count: int, rng: np.random.Generator) -> "Shuffles":
        groups = int(codes.max()) + 1
        joint = np.clip(len(codes) / _UNITS_A_JOINT_GROUP, 1, _MOST_JOINT_GROUPS)
        digits = max(int(math.log(joint, max(groups, 2))), 1)
        kind, codes = np.min_scalar_type(groups**digits), codes.astype(np.intp)
        packs = [
            np.asarray(sum(rng.permutation(codes) * groups**at for at in range(digits)), kind)
            for _ in range(math.ceil(count / digits))
        ]
        return cls(packs, groups, digits, count)

    def tallies(
        self, weights: Floats, cells: Ints | int = 0, size: int = 1, units: Ints | None = None
    ) -> Iterator[Floats]:
        """[groups, size] for each shuffle. Without `units`, each row is its own."""
        joint = self.groups**self.digits
        starts = np.asarray(cells, np.intp) * joint

        def unpacked() -> Iterator[Floats]:
            for pack in self.packs:
                flat = starts + (pack if units is None else pack.take(units))
                table = np.bincount(flat, weights, size * joint).reshape(size, -1).T.copy()
                for at in range(self.digits):
                    yield table.reshape(-1, self.groups, self.groups**at, size).sum(axis=(0, 2))

        return islice(unpacked(), self.count)
