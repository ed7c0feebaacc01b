"""Sets of variants that hold the causal ones."""

from typing import NamedTuple

import numpy as np

from osetra.jit import kernel
from osetra.model.ld import LD
from osetra.model.posterior import Configurations

_MIN_PIP = 3e-4  # of a member of a credible set, summed over its perfect proxies
_MAX_CANDIDATES = 3000


class Signal(NamedTuple):
    """One causal variant, somewhere in a credible set."""

    variants: np.ndarray
    lead: int
    coverage: float  # the probability that at least one of the variants is causal
    purity: float  # the smallest |r| between two of them


def cumulative_set(pip: np.ndarray, rho: float) -> np.ndarray:
    """CAVIAR's rule: the best variants, until they hold a share rho of the summed PIPs."""
    order = np.argsort(-pip, kind="stable")
    return np.sort(order[: np.searchsorted(np.cumsum(pip[order]), rho * pip.sum()) + 1])


def all_causal_set(pip: np.ndarray, configurations: Configurations, rho: float) -> np.ndarray:
    """The papers' definition: the best variants, until P(no causal variant is outside the set) ≥ rho."""
    order = np.argsort(-pip, kind="stable")
    size_needed = np.zeros(len(pip) + 1, int)  # the last entry is for the padding
    size_needed[order] = np.arange(1, len(pip) + 1)
    mass = np.bincount(size_needed[configurations.members].max(axis=1), configurations.weights, len(pip) + 1)
    outside = mass.sum() - np.cumsum(mass)
    return np.sort(order[: max(1, int(np.sum(outside > 1 - rho)))])


def credible_sets(
    pip: np.ndarray, copies: np.ndarray, configurations: Configurations, ld: LD, coverage: float, min_purity: float
) -> list[Signal]:
    """Disjoint sets, each grown from a lead by variants that stand in for it: in LD, and seldom causal beside it.

    Each variant here stands for `copies` perfect proxies, which enter a set together. `pip` is their sum.
    """
    candidates = np.argsort(-pip / copies, kind="stable")
    candidates = candidates[pip[candidates] >= _MIN_PIP][:_MAX_CANDIDATES]
    place = np.full(len(pip) + 1, -1)
    place[candidates] = np.arange(len(candidates))
    r = np.abs(ld.block(candidates))
    scale = 1 / np.sqrt(np.maximum(r.diagonal(), 1e-12))
    r *= scale
    r *= scale[:, None]
    labels, reached = _grow_sets(
        pip[candidates],
        copies[candidates],
        place[configurations.members],
        configurations.weights,
        r,
        coverage,
        min_purity,
    )
    signals = []
    for label in np.flatnonzero(reached):
        members = np.flatnonzero(labels == label)
        purity = min(1.0, float(r[np.ix_(members, members)].min()))
        signals.append(Signal(np.sort(candidates[members]), candidates[label], min(1.0, reached[label]), purity))
    return signals


@kernel
def _grow_sets(
    pip: np.ndarray,
    copies: np.ndarray,
    members: np.ndarray,
    weights: np.ndarray,
    r: np.ndarray,
    coverage: float,
    min_purity: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the lead of each variant's set, or -1, and for each lead the coverage of its set.

    A variant adds its PIP, less the share of it that the set already covers. Only that share is taken from the list
    of configurations, because the PIPs are far more precise than the list.
    """
    n, width = len(pip), members.shape[1]
    first, following, listed = np.full(n, -1), np.empty(members.size, np.int64), np.full(n, 1e-300)
    repeated = np.zeros(n)
    for row in range(len(weights)):  # a linked list of each variant's configurations
        for slot in range(width):
            variant = members[row, slot]
            if variant >= 0 and first[variant] >= row * width:
                members[row, slot] = -1
                repeated[variant] += weights[row]
            elif variant >= 0:
                following[row * width + slot] = first[variant]
                first[variant] = row * width + slot
                listed[variant] += weights[row]
    for j in range(n):  # two proxies that are causal together count twice in the sum of their PIPs, but cover once
        pip[j] = min(1.0, pip[j] * listed[j] / (listed[j] + repeated[j]))

    labels, reached, covered_by = np.full(n, -1), np.zeros(n), np.full(len(weights), -1)
    gain, shared = np.empty(n), np.empty(n)
    for lead in range(n):
        within_reach = 0.0
        for j in range(n):
            gain[j] = pip[j] if labels[j] < 0 and j >= lead and r[lead, j] >= min_purity else 0.0
            shared[j] = 0.0
            within_reach += gain[j]
        if labels[lead] >= 0 or within_reach < coverage:
            continue
        new, total = lead, 0.0
        while total < coverage and gain[new] > 0.0:
            total += gain[new]
            labels[new], gain[new] = lead, 0.0
            entry = first[new]
            while entry >= 0:
                config = entry // width
                if covered_by[config] != lead:
                    covered_by[config] = lead
                    for slot in range(width):
                        if members[config, slot] >= 0:
                            shared[members[config, slot]] += weights[config]
                entry = following[entry]
            added, best = new, 0.0
            for j in range(n):
                # A variant that is mostly causal beside the set, not in its place, belongs to another signal.
                if gain[j] > 0.0 and r[added, j] >= min_purity and shared[j] < 0.8 * listed[j]:
                    gain[j] = pip[j] * (1.0 - shared[j] / listed[j])
                else:
                    gain[j] = 0.0
                # Gain per variant, of which only what the set still lacks counts.
                worth = min(gain[j], coverage - total) / copies[j] + 1e-9 * gain[j]
                if worth > best:
                    new, best = j, worth
        if total >= coverage:
            reached[lead] = total
        else:
            for j in range(n):
                labels[j] = -1 if labels[j] == lead else labels[j]
    return labels, reached
