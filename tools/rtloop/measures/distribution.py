"""A histogram of durations in µs, with the exact figures that came with it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

LOOP_MEASURES = ("Response", "Wake", "Exec", "Jitter")
QUANTILES = {"P50": "0.5", "P99": "0.99", "P999": "0.999", "P9999": "0.9999"}
STATISTICS = ("Min", "Mean", *QUANTILES, "Max")
HEADINGS = ("Min", "Mean", "50%", "99%", "99.9%", "99.99%", "Max")

# The lower edge, the upper edge and the count
Bin = tuple[float, float, int]


@dataclass(frozen=True)
class Distribution:
    count: int
    min: float
    mean: float
    max: float
    # The step in which values were recorded
    resolution: float
    # Only those that are not empty, in order
    bins: list[Bin]

    @property
    def overflow(self) -> int:
        """The values beyond the last bin, of which only the maximum is known."""
        return self.count - sum(count for _, _, count in self.bins)

    @property
    def ceiling(self) -> float:
        """No value is longer."""
        return self.max

    def value_of(self, lower: float, upper: float) -> float:
        return min(max(round((lower + upper - self.resolution) / 2, 4), self.min), self.max)

    def quantile(self, fraction: str) -> float | None:
        """The smallest value that this fraction does not pass. None if that lies in the overflow."""
        rank = math.ceil(Fraction(fraction) * self.count)
        if rank >= self.count:
            return self.ceiling if self.ceiling < math.inf else None
        for lower, upper, count in self.bins:
            rank -= count
            if rank <= 0:
                return self.value_of(lower, upper)
        return None

    def statistics(self) -> dict[str, float | None]:
        quantiles = {name: self.quantile(fraction) for name, fraction in QUANTILES.items()}
        return {"Min": self.min, "Mean": self.mean, **quantiles, "Max": self.max}

    def flaw(self) -> str:
        """Empty if the figures and the bins fit together."""
        figures = (self.min, self.mean, self.max, self.resolution)
        if not all(0 <= figure < math.inf for figure in figures) or self.min > self.max or not 0 < self.count < 2**63:
            return "the count, minimum, mean and maximum do not fit together"
        if self.overflow < 0 or any(count < 1 or not 0 <= low < high < math.inf for low, high, count in self.bins):
            return "the bins do not fit the count"
        return ""


def merge(parts: Sequence[Distribution]) -> Distribution:
    """Of distributions with the same bins."""
    counts: Counter[tuple[float, float]] = Counter()
    for part in parts:
        counts.update({(lower, upper): count for lower, upper, count in part.bins})
    total = sum(part.count for part in parts)
    return replace(
        parts[0],
        count=total,
        min=min(part.min for part in parts),
        mean=sum(part.mean * part.count for part in parts) / total,
        max=max(part.max for part in parts),
        bins=[(*edges, counts[edges]) for edges in sorted(counts)],
    )


def regroup(distribution: Distribution, per_decade: int) -> list[Bin]:
    """Into bins of about equal width on a logarithmic axis, for drawing. No bin is split."""
    groups: dict[int, Bin] = {}
    for lower, upper, count in distribution.bins:
        index = math.floor(per_decade * math.log10((lower + upper) / 2))
        first, _, earlier = groups.get(index, (min(lower, 10 ** (index / per_decade)), upper, 0))
        groups[index] = (first, max(upper, 10 ** ((index + 1) / per_decade)), earlier + count)
    bins = list(groups.values())
    # Neighbours meet at one edge.
    for index in range(1, len(bins)):
        bins[index - 1] = (bins[index - 1][0], min(bins[index - 1][1], bins[index][0]), bins[index - 1][2])
    return bins
