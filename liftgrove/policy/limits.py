"""The best tree within a budget and guardrails.

Each limit gets a price, and the exact search runs on rewards less those prices. The prices come
from the best mixture of the trees found so far, until no new tree appears (column generation).
No single tree need sit on the limit, so the nearest ones are then mended under the limits proper.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.optimize import linprog

from liftgrove.arrays import Floats, Ints
from liftgrove.policy.kernels import split_sums
from liftgrove.policy.objective import Objective
from liftgrove.policy.search import Branch, Tree, best_tree, branch, pack, total_under
from liftgrove.policy.splits import Splits

Path = tuple[tuple[int, bool], ...]  # the splits above a node, and whether it lies to their left

SHALLOW_ROUNDS = 12
DEEP_ROUNDS = 4
MENDING_ROUNDS = 8


@dataclass
class LimitedSearch:
    """Searches `rows` of the discovery half, and remembers every tree that it has found."""

    splits: Splits
    objective: Objective
    rows: Ints
    min_rows: int
    _found: dict[Tree, Floats] = field(default_factory=dict)
    _sums: dict[Path, tuple[Ints, Ints]] = field(default_factory=dict)

    @cached_property
    def allowance(self) -> Floats:
        return self.objective.allowance * self.objective.weight.take(self.rows).sum()

    def priced(self, prices: Floats, depth: int, look_ahead: int = 2) -> tuple[Tree, bool]:
        """The best tree when limits have prices but do not bind, and whether that is exact."""
        rewards = self.objective.expected
        if prices.any():
            rewards = rewards - np.tensordot(prices, self.objective.usage, 1)
        return best_tree(self.splits, rewards, self.rows, depth, self.min_rows, look_ahead)

    def totals(self, tree: Tree) -> Floats:
        """What a tree earns, then what it uses of each limit."""
        if tree not in self._found:
            self._found[tree] = total_under(tree, self.splits, self.rows, self._amounts)
        return self._found[tree]

    def is_within(self, tree: Tree) -> bool:
        if len(self.allowance) == 0:
            return True
        return bool((self.totals(tree)[1:] <= self.allowance * (1 + 1e-9)).all())

    def settle(self, start: Tree, depth: int, look_ahead: int = 2) -> tuple[Floats, list[Tree]]:
        """The limits' prices at this depth, and the trees on either side of the limits."""
        pool = list(dict.fromkeys([0, start]))
        # Cheap shallow searches bring the prices near before any deep one runs.
        stages = [(min(depth, 2), SHALLOW_ROUNDS), (depth, DEEP_ROUNDS if depth > 2 else 0)]
        prices, mixture = self._best_mixture(pool)
        for stage_depth, rounds in stages:
            for _ in range(rounds):
                tree, _ = self.priced(prices, stage_depth, look_ahead)
                if tree in pool:
                    break
                pool.append(tree)
                prices, mixture = self._best_mixture(pool)
        best_within = max(filter(self.is_within, pool), key=lambda tree: self.totals(tree)[0])
        return prices, list(dict.fromkeys([best_within, *mixture, start]))

    def mend(self, starts: list[Tree], depth: int, allowance: Floats) -> Tree:
        """The best tree within `allowance` that redoing one node at a time makes of any start."""
        _, scale, _ = self._packed
        room = np.floor(allowance * scale[1:] * (1 + 1e-9))
        mended = []
        for tree in starts:
            for _ in range(MENDING_ROUNDS):
                earned, tree, moved = self._best_move(tree, depth, room)
                if not moved:
                    break
            mended.append((earned, tree))
        return max(mended, key=lambda result: result[0])[1]

    @cached_property
    def _amounts(self) -> Floats:
        return np.concatenate([self.objective.expected[None], self.objective.usage])

    @cached_property
    def _packed(self) -> tuple[Ints, Floats, int]:
        packed, masks, scales = zip(*map(pack, self._amounts), strict=True)
        return np.concatenate(packed), np.array(scales), masks[0]

    def _best_mixture(self, pool: list[Tree]) -> tuple[Floats, list[Tree]]:
        totals = np.array([self.totals(tree) for tree in pool]).T
        unit = np.abs(totals).max(axis=1)
        unit[unit == 0] = 1
        earned, *used = totals / unit[:, None]
        solved = linprog(-earned, used, self.allowance / unit[1:], np.ones((1, len(pool))), [1])
        prices = np.maximum(-solved.ineqlin.marginals, 0) * unit[0] / unit[1:]
        return prices, [tree for tree, share in zip(pool, solved.x, strict=True) if share > 0]

    def _best_move(self, tree: Tree, depth: int, room: Floats) -> tuple[int, Tree, bool]:
        """Puts a leaf or a single split in place of one node. Treating nobody is always open."""
        now = self._earned(tree, ())
        earned, best = (now[0], tree) if (now[1:] <= room).all() else (np.iinfo(np.int64).min, 0)
        for path, node in _nodes(tree, ()):
            elsewhere = now - self._earned(node, path)
            for totals, replacement in self._options(path, elsewhere, room, len(path) < depth):
                if totals > earned:
                    earned, best = totals, _replace(tree, path, replacement)
        return earned, best, best != tree

    def _options(
        self, path: Path, elsewhere: Ints, room: Floats, may_split: bool
    ) -> Iterator[tuple[int, Tree]]:
        """The leaves, then the best split for each left arm, that keep the whole tree in limits."""
        whole, left = self._node_sums(path)
        for arm, totals in enumerate((elsewhere[:, None] + whole[:-1]).T):
            if (totals[1:] <= room).all():
                yield totals[0], arm
        if not may_split:
            return
        right = whole[:, :, None] - left
        large_enough = np.minimum(left[-1, 0], right[-1, 0]) >= self.min_rows
        for left_arm in range(whole.shape[1]):
            totals = elsewhere[:, None, None] + left[:-1, left_arm, None] + right[:-1]
            open_to = large_enough & (totals[1:] <= room[:, None, None]).all(axis=0)
            if open_to.any():
                right_arm, split = np.argwhere(open_to)[totals[0][open_to].argmax()].tolist()
                yield totals[0, right_arm, split], branch(split, left_arm, right_arm)

    def _earned(self, tree: Tree, path: Path) -> Ints:
        if not isinstance(tree, Branch):
            return self._node_sums(path)[0][:-1, tree]
        left = self._earned(tree.left, (*path, (tree.split, True)))
        return left + self._earned(tree.right, (*path, (tree.split, False)))

    def _node_sums(self, path: Path) -> tuple[Ints, Ints]:
        """Reward, each usage and then the count, by arm: in all, and on the left of each split."""
        if path not in self._sums:
            rows, splits = self.rows, self.splits
            for split, to_left in path:
                rows = splits.part(split, rows)[0 if to_left else 1]
            packed, _, count_mask = self._packed
            packed, bins = packed.take(rows, axis=1), splits.bins.take(rows, axis=1)
            left = split_sums(bins, packed, splits.start, splits.step_bin, splits.step_sign)
            sums = np.column_stack([packed.sum(axis=1), left])
            tables, arms = self._amounts.shape[:2]
            by_arm = np.zeros((tables + 1, arms + 1, sums.shape[1]), np.int64)
            by_arm[:-1, 1:] = (sums & ~count_mask).reshape(tables, arms, -1)
            by_arm[-1] = sums[0] & count_mask
            self._sums[path] = by_arm[:, :, 0], by_arm[:, :, 1:]
        return self._sums[path]


def _nodes(tree: Tree, path: Path) -> Iterator[tuple[Path, Tree]]:
    yield path, tree
    if isinstance(tree, Branch):
        yield from _nodes(tree.left, (*path, (tree.split, True)))
        yield from _nodes(tree.right, (*path, (tree.split, False)))


def _replace(tree: Tree, path: Path, node: Tree) -> Tree:
    if not path or not isinstance(tree, Branch):
        return node
    (_, to_left), below = path[0], path[1:]
    if to_left:
        return branch(tree.split, _replace(tree.left, below, node), tree.right)
    return branch(tree.split, tree.left, _replace(tree.right, below, node))
