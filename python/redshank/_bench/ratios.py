"""Redshank's figures against a peer's."""

from dataclasses import dataclass

from redshank._bench.method import Figures


@dataclass(frozen=True)
class Ratios:
    """The peer's figure over Redshank's: above one, Redshank is faster or smaller."""

    latency: float
    startup: float
    memory: float


def ratios(redshank: Figures, peer: Figures) -> Ratios:
    return Ratios(
        latency=peer.latency / redshank.latency,
        startup=peer.startup / redshank.startup,
        memory=peer.peak_bytes / redshank.peak_bytes,
    )
