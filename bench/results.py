"""One workload's measurements, and the ratios and means that follow from them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import geometric_mean

from bench.suites import CALL_OVERHEAD_WORKLOAD, ORIGINALS
from redshank._bench.method import REDSHANK, Figures
from redshank._bench.ratios import ratios

BETTER_PEER = "better peer"

# Seeded weights amplify rounding more than trained ones, which are held to 1e-4.
ERROR_LIMIT = 1e-3

# A quantised workload's error may be this many times the peer's. It comes of one input to seeded
# weights, and so has more room than the 1.05 that trained models are held to.
QUANTIZED_ERROR_RATIO = 1.5

# A start-up less one steady run is a difference of noisy times, and can come out below zero.
_SHORTEST_OVERHEAD_SECONDS = 1e-4

# By figure, then by peer. Above one, Redshank is faster or smaller.
RatioTable = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Result:
    workload: str
    engines: dict[str, Figures]
    flops: int
    warm_startup: float | None = None

    @property
    def redshank(self) -> Figures:
        return self.engines[REDSHANK]

    @property
    def gflops(self) -> float:
        return self.flops / self.redshank.latency / 1e9

    @property
    def error_limit(self) -> float:
        if self.workload not in ORIGINALS:
            return ERROR_LIMIT
        errors = (figures.error or 0 for peer, figures in self.engines.items() if peer != REDSHANK)
        return QUANTIZED_ERROR_RATIO * max(errors, default=0)

    @property
    def is_accurate(self) -> bool:
        return self.redshank.error is None or self.redshank.error <= self.error_limit

    def ratios(self) -> RatioTable:
        table: RatioTable = {}
        for peer, figures in self.engines.items():
            if peer != REDSHANK:
                for figure, ratio in self._ratios_to(figures).items():
                    table.setdefault(figure, {})[peer] = ratio

        if table:
            table["latency"][BETTER_PEER] = min(table["latency"].values())
        return table

    def _ratios_to(self, peer: Figures) -> dict[str, float]:
        by_figure = asdict(ratios(self.redshank, peer))
        if self.warm_startup is not None:
            ours = _overhead(self.warm_startup, self.redshank)
            by_figure["warm_startup"] = _overhead(peer.startup, peer) / ours
        return by_figure


def geometric_means(results: Sequence[Result]) -> RatioTable:
    tables = [result.ratios() for result in results if result.workload != CALL_OVERHEAD_WORKLOAD]
    if not tables:
        return {}
    return {
        figure: {peer: geometric_mean(table[figure][peer] for table in tables) for peer in peers}
        for figure, peers in tables[0].items()
    }


def _overhead(startup: float, figures: Figures) -> float:
    return max(startup - figures.latency, _SHORTEST_OVERHEAD_SECONDS)
