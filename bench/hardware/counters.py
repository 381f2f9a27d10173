"""The hardware counters that bench reads, by Nsight Compute's names. A chip that lacks one leaves it out."""

DURATION_NS = "gpu__time_duration.sum"
TRAFFIC = {"dram": "dram__bytes.sum", "l2": "lts__t_bytes.sum", "l1": "l1tex__t_bytes.sum"}


def _arithmetic(width: str, lanes: int) -> dict[str, int]:
    """The operations that each counted instruction stands for."""
    each = {"add": lanes, "mul": lanes, "fma": 2 * lanes}
    return {f"smsp__sass_thread_inst_executed_op_{width}{name}_pred_on.sum": count for name, count in each.items()}


_TENSOR_SOURCES = ("fp16", "bf16_dst_fp32", "tf32_dst_fp32", "fp64", "fp8", "int8")
FLOPS = _arithmetic("f", 1) | _arithmetic("d", 1) | {f"sm__ops_path_tensor_src_{s}.sum": 1 for s in _TENSOR_SOURCES}
# Kept apart, because the compiler also uses HFMA2 to load constants in kernels that have no 16-bit arithmetic.
HALF_FLOPS = _arithmetic("h", 2)
WAVES = "launch__waves_per_multiprocessor"
OCCUPANCY_PCT = "sm__warps_active.avg.pct_of_peak_sustained_active"
# For loads and for stores: sectors, requests, and the share of each sector that is used.
ACCESSES = {
    kind: (
        f"l1tex__t_sectors_pipe_lsu_mem_global_op_{op}.sum",
        f"l1tex__t_requests_pipe_lsu_mem_global_op_{op}.sum",
        f"smsp__sass_average_data_bytes_per_sector_mem_global_op_{op}.pct",
    )
    for kind, op in (("load", "ld"), ("store", "st"))
}
BANK_CONFLICTS = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"
SHARED_PASSES = "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"
STALL_CAUSES = {
    "long_scoreboard": "waiting for global memory",
    "short_scoreboard": "waiting for shared memory or a special function",
    "lg_throttle": "a full queue of global accesses",
    "mio_throttle": "a full queue of shared-memory accesses",
    "tex_throttle": "a full texture queue",
    "math_pipe_throttle": "a busy arithmetic pipe",
    "barrier": "waiting at a barrier",
    "membar": "waiting at a fence",
    "wait": "the latency of a dependent instruction",
    "branch_resolving": "resolving branches",
    "no_instruction": "fetching instructions",
    "imc_miss": "misses in the constant cache",
    "drain": "finishing stores at exit",
    "dispatch_stall": "a busy dispatcher",
    "gmma": "waiting for wgmma",
    "sleeping": "sleeping",
    "not_selected": "other warps' turns",
}
STALLS = {name: f"smsp__average_warps_issue_stalled_{name}_per_issue_active.ratio" for name in STALL_CAUSES}

METRICS = (
    *(DURATION_NS, WAVES, OCCUPANCY_PCT, BANK_CONFLICTS, SHARED_PASSES),
    *(*TRAFFIC.values(), *FLOPS, *HALF_FLOPS, *STALLS.values()),
    *(metric for metrics in ACCESSES.values() for metric in metrics),
)
