"""From tracks to a result: choose the engine, and derive the sets."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from osetra.errors import InputError
from osetra.model.exact import count_configurations, enumerate_posterior
from osetra.model.posterior import Configurations
from osetra.model.proxies import Proxies, shared_proxies
from osetra.model.search import search_posterior
from osetra.model.sets import Signal, all_causal_set, credible_sets, cumulative_set
from osetra.model.settings import MAX_VARIANTS, ModelSettings
from osetra.model.track import Track

CHEAP_CONFIGURATIONS = 3 * 10**7
MAX_INFORMATIVE_SET = 200
SIGNAL_COVERAGE = 0.95


def check_size(n_variants: int) -> None:
    if not 1 <= n_variants <= MAX_VARIANTS:
        raise InputError(f"a locus must have 1 to {MAX_VARIANTS:,} variants, not {n_variants:,}")


def default_gamma(n_variants: int) -> float:
    return 1 / max(n_variants, 2)


class Finemapping:
    """The posterior at one locus. Sets hold indices of variants, and are worked out when first asked for.

    n_causal        P(k causal variants), k = 0..max_causal
    pip             each variant's probability of being causal
    ah_probability  P(two or more); NaN where the call is withheld, and then `withheld` says why
    ah_error        its Monte Carlo standard error; 0 for the exact method
    max_error       the largest such error among the PIPs and P(k)
    set_aside       variants that were left out, which have a PIP of 0
    """

    def __init__(
        self,
        tracks: Sequence[Track],
        settings: ModelSettings,
        gamma: np.ndarray | None = None,
        keep: np.ndarray | None = None,
        withheld: str | None = None,
    ) -> None:
        """`gamma` gives each variant its own prior. `keep` marks, among all variants, those that the tracks hold."""
        m = len(tracks[0].z)
        check_size(m)
        keep = np.ones(m, bool) if keep is None else keep
        self._tracks, self._settings, self._kept = tracks, settings, np.flatnonzero(keep)
        prior = np.full(m, settings.gamma or default_gamma(m)) if gamma is None else np.maximum(gamma[keep], 1e-100)
        self._log_odds = np.log(prior) - np.log1p(-prior)

        self.method = settings.method
        if self.method == "auto":
            cheap = count_configurations(m, settings.max_causal) <= CHEAP_CONFIGURATIONS and m <= 2000
            self.method = "exact" if cheap else "search"
        if self.method == "exact":
            self._posterior = enumerate_posterior(tracks, self._log_odds, self._proxies, settings.max_causal)
            self._pip = self._posterior.pip
        else:
            group, first, copies = self._proxies
            distinct, rng = [track.subset(first) for track in tracks], np.random.default_rng(settings.seed)
            self._posterior = search_posterior(distinct, self._log_odds[first], copies, settings.max_causal, rng)
            self._pip = np.minimum(self._posterior.pip / copies, 1.0)[group]

        self.pip = np.zeros(len(keep))
        self.pip[keep] = self._pip
        self.set_aside, self.withheld = np.flatnonzero(~keep), withheld
        self.n_causal, self.log_bayes_factor = self._posterior.n_causal, self._posterior.log_bayes_factor
        self.ah_error, self.max_error = self._posterior.ah_error, self._posterior.max_error
        # More causal variants than allowed would fit better still.
        self.at_cap = bool(settings.max_causal < m and self.n_causal[-1] > 0.2)

    def __repr__(self) -> str:
        return f"Finemapping({len(self.pip)} variants, ah_probability={self.ah_probability:.3f}, {self.method})"

    @property
    def ah_probability(self) -> float:
        return np.nan if self.withheld else min(1.0, float(self.n_causal[2:].sum()))

    @cached_property
    def causal_set(self) -> np.ndarray:
        """Holds all causal variants with probability rho, or under the rule `cumulative` is CAVIAR's set."""
        if self._settings.set_rule == "cumulative":
            return self._kept[cumulative_set(self._pip, self._settings.rho)]
        return self._variants(all_causal_set(self._pip[self._proxies.first], self._configurations, self._settings.rho))

    @property
    def causal_set_informative(self) -> bool:
        """In a whole window a weak extra variant may be anywhere, and then the causal set is much of the window."""
        return bool(len(np.unique(self._proxies.group[np.isin(self._kept, self.causal_set)])) <= MAX_INFORMATIVE_SET)

    @cached_property
    def signals(self) -> list[Signal]:
        """One 95% credible set per signal, with its lead, coverage and purity."""
        group, first, copies = self._proxies
        ld, pip = self._tracks[0].ld.subset(first), np.bincount(group, self._pip)
        signals = []
        for signal in credible_sets(pip, copies, self._configurations, ld, SIGNAL_COVERAGE, self._settings.min_purity):
            variants = self._variants(signal.variants)
            signals.append(signal._replace(variants=variants, lead=int(variants[np.argmax(self.pip[variants])])))
        return signals

    @property
    def credible_sets(self) -> list[np.ndarray]:
        return [signal.variants for signal in self.signals]

    @cached_property
    def _proxies(self) -> Proxies:
        """Variants that are interchangeable in the posterior. The engines and the sets treat each group as one."""
        labels = [values for track in self._tracks for values in (track.proxies.group, track.aligned_z)]
        return shared_proxies([*labels, self._log_odds])

    @cached_property
    def _configurations(self) -> Configurations:
        members, weights = self._posterior.configurations()
        if self.method == "exact":
            members = np.append(self._proxies.group, -1)[members]
        return Configurations(members, weights)

    def _variants(self, groups: np.ndarray) -> np.ndarray:
        return self._kept[np.isin(self._proxies.group, groups)]
