"""Rules that need ncu's counters."""

import math

from bench.analysis import profiles
from bench.analysis.roofs import NEAR_ROOF
from bench.analysis.rules.subject import Finding, Subject
from bench.hardware import counters

# A coalesced 4-byte access takes 4 sectors; a stride of two takes 8, and uses half of each.
SCATTERED_SECTORS = 7.5
HALF_USED_PCT = 55
# Global traffic through L1 also counts as a few conflicts. A two-way conflict on every access is 50%.
CONFLICTED_PCT = 40
REREAD = 1.5


def uncoalesced(point: Subject) -> Finding | None:
    wasteful = [
        (used, kind)
        for kind in counters.ACCESSES
        # Few sectors with little of each used is a broadcast, which costs nothing.
        if (point.row.get(f"{kind}_sectors") or 0) >= SCATTERED_SECTORS
        and (used := point.row.get(f"{kind}_use_pct") or 100) <= HALF_USED_PCT
    ]
    if not wasteful:
        return None
    used, kind = min(wasteful)
    return Finding(
        "uncoalesced",
        1 - used / 100,
        f"each global {kind} of a warp touches {point.row[f'{kind}_sectors']:.0f} sectors and uses {used:.0f}% of them",
        "Have neighbouring threads access neighbouring elements, through a shared-memory tile if need be.",
    )


def bank_conflicts(point: Subject) -> Finding | None:
    share = point.row.get("bank_conflict_pct") or 0
    if share < CONFLICTED_PCT:
        return None
    return Finding(
        "bank conflicts",
        share / 100,
        f"{share:.0f}% of the passes through shared memory are repeats for a bank conflict",
        "Pad each row of the tile by one element, or swizzle its indices.",
    )


def extra_traffic(point: Subject) -> Finding | None:
    moved, declared = point.row.get("ncu_dram_bytes"), point.result.bytes
    if not moved or not declared or moved < REREAD * declared or moved < point.gpu.l2_bytes / 4:
        return None
    # Traffic that leaves DRAM mostly idle is not what holds the kernel back.
    busy = moved / (point.result.time_us or math.inf) / 1e3 / (point.gpu.peak_gb_per_s or math.inf)
    if busy < NEAR_ROOF / 2:
        return None
    return Finding(
        "extra traffic",
        (1 - declared / moved) * busy,
        f"DRAM moves {moved / declared:.1f}× the declared bytes",
        "Reuse data while it is in a cache or in shared memory, and use all of each sector.",
    )


def stalls(point: Subject) -> Finding | None:
    if not point.profile or not point.profile.kernels or point.row["bound"] == "launch":
        return None
    # A warp that only waits for its turn shows that the SM has enough to do.
    if not (causes := [each for each in profiles.stalls(point.profile) if each[0] != "not_selected"][:2]):
        return None
    return Finding(
        "stalls",
        causes[0][1] / 4,
        "warps lose " + " and ".join(f"{share:.0%} to {counters.STALL_CAUSES[name]}" for name, share in causes),
        "Do less of the first, or keep more independent work in flight while it lasts.",
    )


RULES = (uncoalesced, bank_conflicts, extra_traffic, stalls)
