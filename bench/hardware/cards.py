"""The cards whose datasheets we know, and the peaks of a card that is plugged in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from bench.errors import BenchError, suggest
from bench.hardware.architectures import ARCHITECTURES
from bench.model.records import Gpu

DEFAULT_CARD = "H100 SXM"
TENSOR_UNITS = ("tf32", "fp16", "bf16", "fp8", "int8", "fp64_tensor")


@dataclass(frozen=True)
class Card:
    """`tensor` holds dense TFLOP/s with fp32 accumulation in the order of TENSOR_UNITS, 0 where the unit is absent."""

    name: str
    compute_capability: tuple[int, int]
    sms: int
    sm_mhz: int
    memory_mhz: int
    bus_bits: int
    l2_mib: float
    tensor: tuple[float, ...]
    other_names: tuple[str, ...] = ()


A100 = (156, 312, 312, 0, 624, 19.5)
H100 = (494.7, 989.4, 989.4, 1979, 1979, 66.9)
CARDS = (
    Card("T4", (7, 5), 40, 1590, 5001, 256, 4, (0, 65, 0, 0, 130, 0)),
    Card("A100 40GB", (8, 0), 108, 1410, 1215, 5120, 40, A100, ("A100", "A100-SXM4-40GB", "A100-PCIE-40GB")),
    Card("A100 80GB SXM", (8, 0), 108, 1410, 1593, 5120, 40, A100, ("A100 80GB", "A100-SXM4-80GB")),
    Card("A100 80GB PCIe", (8, 0), 108, 1410, 1512, 5120, 40, A100, ("A100-PCIE-80GB",)),
    Card("A10", (8, 6), 72, 1695, 6251, 384, 6, (62.5, 125, 125, 0, 250, 0)),
    Card("RTX 3090", (8, 6), 82, 1695, 9751, 384, 6, (35.6, 71.2, 71.2, 0, 285, 0)),
    Card("L4", (8, 9), 58, 2040, 6251, 192, 48, (60, 121, 121, 242, 242, 0)),
    Card("L40S", (8, 9), 142, 2520, 9001, 384, 96, (183, 362, 362, 733, 733, 0)),
    Card("RTX 4060 Ti", (8, 9), 34, 2535, 9001, 128, 32, (22.1, 44.1, 44.1, 88, 177, 0)),
    Card("RTX 4090", (8, 9), 128, 2520, 10501, 384, 72, (82.6, 165.2, 165.2, 330.3, 660.6, 0)),
    Card("RTX 5090", (12, 0), 170, 2407, 14001, 512, 96, (104.8, 209.5, 209.5, 419, 838, 0)),
    Card("H100 SXM", (9, 0), 132, 1980, 2619, 5120, 50, H100, ("H100", "H100 SXM5", "H100 80GB HBM3")),
    Card("H100 PCIe", (9, 0), 114, 1755, 1593, 5120, 50, (378, 756, 756, 1513, 1513, 51.2)),
    Card("H100 NVL", (9, 0), 132, 1785, 2619, 6016, 60, (417.5, 835.5, 835.5, 1670, 1670, 60.3)),
    Card("H200", (9, 0), 132, 1980, 3201, 6016, 60, H100, ("H200 SXM",)),
    Card("B200", (10, 0), 148, 1965, 3996, 7680, 126.5, (1125, 2250, 2250, 4500, 4500, 0)),
)


def _spelling(name: str) -> str:
    """A name without its brand and punctuation: "GeForce RTX 4060 Ti" and "4060ti" are one card."""
    return re.sub("nvidia|geforce|tesla|rtx|[^a-z0-9]", "", name.lower())


_BY_SPELLING = {_spelling(name): card for card in CARDS for name in (card.name, *card.other_names)}


def _bandwidth(memory_mhz: float, bus_bits: int) -> float:
    return 2 * memory_mhz * bus_bits / 8 / 1e3


def _compute_peaks(capability: tuple[int, int], sms: int, sm_mhz: float, card: Card | None) -> dict[str, float]:
    rates = ARCHITECTURES[capability].fma_per_clock if capability in ARCHITECTURES else {}
    peaks = {unit: 2 * fma * sms * sm_mhz / 1e6 for unit, fma in rates.items()}
    # Compute capability does not fix the tensor rate, so only a card in the table gets one.
    tensor = zip(TENSOR_UNITS, card.tensor, strict=True) if card else ()
    return peaks | {unit: float(peak) for unit, peak in tensor if peak}


def named_gpu(name: str) -> Gpu:
    """A card from the table, by any of the names that people use for it."""
    card = _BY_SPELLING.get(_spelling(name))
    if card is None:
        raise BenchError(f"Unknown GPU '{name}'. {suggest(name, (known.name for known in CARDS))}")
    limits = ARCHITECTURES[card.compute_capability]
    return Gpu(
        name=card.name,
        compute_capability=card.compute_capability,
        sms=card.sms,
        sm_clock_mhz=card.sm_mhz,
        l2_bytes=int(card.l2_mib * 2**20),
        threads_per_sm=limits.threads_per_sm,
        blocks_per_sm=limits.blocks_per_sm,
        shared_bytes_per_sm=limits.shared_kib_per_sm * 1024,
        shared_bytes_per_block=limits.shared_kib_per_sm * 1024 - limits.reserved_shared_bytes,
        reserved_shared_bytes=limits.reserved_shared_bytes,
        peak_gb_per_s=_bandwidth(card.memory_mhz, card.bus_bits),
        peak_tflop_per_s=_compute_peaks(card.compute_capability, card.sms, card.sm_mhz, card),
    )


def live_gpu(name: str, capability: tuple[int, int], memory_bytes: int, attributes: Mapping[str, int]) -> Gpu:
    """A card from the attributes that its driver reports."""
    sms, sm_mhz = attributes["MultiProcessorCount"], attributes["ClockRate"] / 1e3
    card = _BY_SPELLING.get(_spelling(name))
    bandwidth = _bandwidth(attributes["MemoryClockRate"] / 1e3, attributes["GlobalMemoryBusWidth"])
    # Integrated parts report clocks and bus widths that are wrong by several times.
    trusted = not attributes["Integrated"]
    return Gpu(
        name=name,
        compute_capability=capability,
        sms=sms,
        sm_clock_mhz=sm_mhz,
        l2_bytes=attributes["L2CacheSize"],
        threads_per_sm=attributes["MaxThreadsPerMultiProcessor"],
        blocks_per_sm=attributes["MaxBlocksPerMultiprocessor"],
        shared_bytes_per_sm=attributes["MaxSharedMemoryPerMultiprocessor"],
        shared_bytes_per_block=attributes["MaxSharedMemoryPerBlockOptin"],
        reserved_shared_bytes=attributes["ReservedSharedMemoryPerBlock"],
        memory_bytes=memory_bytes,
        peak_gb_per_s=bandwidth if trusted and bandwidth else None,
        peak_tflop_per_s=(
            _compute_peaks(capability, sms, sm_mhz, card if card and card.sms == sms else None) if trusted else {}
        ),
    )
