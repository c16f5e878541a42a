"""From the discovery half to a tree's rules: choose the depth, search, and keep to the limits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from liftgrove.arrays import Floats, Ints
from liftgrove.conditions import Condition, merge
from liftgrove.experiment import Experiment
from liftgrove.folds import assign_folds, stream
from liftgrove.inference.estimate import from_influence
from liftgrove.policy.limits import LimitedSearch
from liftgrove.policy.objective import Objective
from liftgrove.policy.query import PolicyQuery, Rule
from liftgrove.policy.results import DepthTrial, Search
from liftgrove.policy.rules import apply_rules
from liftgrove.policy.search import EXACT_DEPTH, Branch, Tree, leaves
from liftgrove.policy.splits import Splits, SplitSource
from liftgrove.policy.stakes import Stakes, under

BINS, FINE_BINS, ROWS_FOR_FINE_BINS = 32, 64, 100_000
MIN_SHARE, MIN_ROWS = 0.01, 20
FOLDS = 5
# A tree must beat a shallower one by this many standard errors for each level that it has.
DEPTH_ERRORS = 0.1
TIGHTENINGS = 8
SHORTLISTED_AXES = 48


def find_tree(
    experiment: Experiment,
    stakes: Stakes,
    discovery: Experiment,
    objective: Objective,
    query: PolicyQuery,
    seed: int,
) -> tuple[tuple[Rule, ...], Search]:
    """One rule per leaf. Of the whole `experiment` it uses features and costs, for the budget."""
    allowed = discovery.features.names if query.features is None else query.features
    bins = FINE_BINS if discovery.rows >= ROWS_FOR_FINE_BINS else BINS
    source = SplitSource.of(discovery.features, allowed, bins)
    finder = _Finder(source, discovery, objective, _min_share(query, experiment, discovery, stakes))
    search = finder.whole
    depth, trials = (query.depth, ()) if query.depth is not None else finder.choose_depth(seed)
    # A depth that was not asked for must not make a quick query slow.
    look_ahead = EXACT_DEPTH if query.depth is not None else 2
    tree, exact = search.priced(np.zeros_like(search.allowance), depth, look_ahead)
    reason = None if exact else _why_not_exact(query)
    starts = [tree]
    if not search.is_within(tree):
        if depth > 1 and finder.shortlist is not search:
            search = finder.shortlist
            tree, _ = search.priced(np.zeros_like(search.allowance), depth, look_ahead)
        starts = search.settle(tree, depth, look_ahead)[1]
        tree = search.mend(starts, depth, search.allowance)
        reason = None if depth <= 1 else "The limits bind, and were met by a Lagrangian search."
    for _ in range(TIGHTENINGS):
        rules = tuple(_rules(tree, search.splits, search.rows, (), experiment.arms))
        if stakes.budget is None:
            break
        overspend = stakes.overspend(apply_rules(rules, experiment.features, experiment.arms)[0])
        if not overspend:
            break
        allowance = search.allowance.copy()
        allowance[0] = max(search.totals(tree)[1] - overspend, 0)
        tree = search.mend([tree, *starts], depth, allowance)
        reason = reason or "The tree was trimmed so that the budget holds on all units."
    else:
        rules = (Rule((), experiment.arms[0]),)
    return rules, Search(depth, reason is None, reason, trials)


def _why_not_exact(query: PolicyQuery) -> str:
    if query.depth is None:
        return "The search looked ahead, to stay quick. Give `depth` for the exact tree."
    if query.depth > EXACT_DEPTH:
        return f"Past depth {EXACT_DEPTH} the search looks ahead, one split at a time."
    return "There are too many features for an exact search at this depth. Narrow `features`."


def _min_share(
    query: PolicyQuery, experiment: Experiment, discovery: Experiment, stakes: Stakes
) -> float:
    if query.min_segment is not None:
        return query.min_segment / (experiment.rows if query.min_segment >= 1 else 1)
    share = MIN_SHARE
    if stakes.budget is not None:
        share = min(share, stakes.budget / stakes.usage.mean() / 2)
    return max(share, MIN_ROWS / discovery.rows)


def _rules(
    tree: Tree, splits: Splits, rows: Ints, path: tuple[Condition, ...], arms: tuple[str, ...]
) -> Iterator[Rule]:
    if not isinstance(tree, Branch):
        yield Rule(merge(path), arms[tree])
        return
    conditions, parts = splits.conditions(tree.split, rows), splits.part(tree.split, rows)
    for side, condition, part in zip((tree.left, tree.right), conditions, parts, strict=True):
        yield from _rules(side, splits, part, (*path, condition), arms)


@dataclass
class _Finder:
    source: SplitSource
    discovery: Experiment
    objective: Objective
    min_share: float

    @cached_property
    def whole(self) -> LimitedSearch:
        return self._search(np.arange(self.discovery.rows), None)

    @cached_property
    def shortlist(self) -> LimitedSearch:
        return self._shortlisted(self.whole)

    def choose_depth(self, seed: int) -> tuple[int, tuple[DepthTrial, ...]]:
        """Cross-validates depths 0 to 2, and 3 if 2 wins. Returns the winner and the trials."""
        if len(self.whole.splits) == 0:
            return 0, ()
        cluster = self.discovery.cluster
        fold = assign_folds(self.discovery.arm, cluster, FOLDS, stream(seed, "policy depth"))
        held_out = [np.flatnonzero(fold == number) for number in range(FOLDS)]
        shared = None if self.source.many_levels else self.whole.splits
        searches = [
            self._shortlisted(self._search(np.flatnonzero(fold != k), shared)) for k in range(FOLDS)
        ]
        prices = self._prices()
        chosen, trials, scores = 0, [], []
        for depth in range(EXACT_DEPTH + 1):
            if depth == EXACT_DEPTH and chosen < depth - 1:
                break
            actions = self._held_out_actions(searches, held_out, prices, depth)
            trials.append(DepthTrial(depth, self._gain(actions, prices)))
            scores.append(under(self.objective.observed, actions))
            extra = scores[depth] - scores[chosen]
            error = from_influence(0, extra - self.objective.weight * extra.sum(), cluster).se
            lead = trials[depth].gain - trials[chosen].gain
            if error is not None and lead > DEPTH_ERRORS * depth * error:
                chosen = depth
        return chosen, tuple(trials)

    def _prices(self) -> Floats:
        free = np.zeros_like(self.whole.allowance)
        if len(free) == 0:
            return free
        tree, _ = self.shortlist.priced(free, 2)
        return free if self.shortlist.is_within(tree) else self.shortlist.settle(tree, 2)[0]

    def _held_out_actions(
        self, searches: list[LimitedSearch], held_out: list[Ints], prices: Floats, depth: int
    ) -> Ints:
        """Each unit's arm under the tree that was found without it."""
        actions = np.zeros(self.discovery.rows, np.int64)
        for search, rows in zip(searches, held_out, strict=True):
            tree, _ = search.priced(prices, depth)
            if prices.any() or not search.is_within(tree):
                tree = search.mend([tree], depth, search.allowance)
            for arm, leaf_rows in leaves(tree, search.splits, rows):
                actions[leaf_rows] = arm
        return actions

    def _gain(self, actions: Ints, prices: Floats) -> float:
        """What the actions earn, less the price of any limit that they break."""
        objective = self.objective
        used = np.array([under(usage, actions).sum() for usage in objective.usage])
        penalty = prices @ np.maximum(used - objective.allowance, 0)
        return float(under(objective.expected, actions).sum() - penalty)

    def _search(self, rows: Ints, splits: Splits | None) -> LimitedSearch:
        if splits is None:
            splits = self.source.splits(self._level_orders, self.objective.weight, rows)
        min_rows = max(math.ceil(self.min_share * len(rows) - 1e-9), 1)
        return LimitedSearch(splits, self.objective, rows, min_rows)

    def _shortlisted(self, search: LimitedSearch) -> LimitedSearch:
        """For searches that are repeated many times, as their cost is the square of the axes."""
        if len(search.splits.axes) <= SHORTLISTED_AXES:
            return search
        amounts = np.vstack([self.objective.expected, *self.objective.usage])
        splits = search.splits.strongest(SHORTLISTED_AXES, amounts, search.rows)
        return LimitedSearch(splits, self.objective, search.rows, search.min_rows)

    @cached_property
    def _level_orders(self) -> list[Floats]:
        """What many-levelled categories are sorted by: each arm's gain, and each limit's usage."""
        if not self.source.many_levels:
            return []
        gains = self.objective.expected / self.objective.weight
        orders = list(gains)
        if len(gains) > 1:
            runner_up, leader = np.argsort(self.objective.arm_gains()[1:])[-2:]
            orders.append(gains[leader] - gains[runner_up])
        usages = self.objective.usage.mean(axis=1) / self.objective.weight
        return orders + [usage for usage in usages if not np.allclose(usage, usage[0], atol=0)]
