"""Clusters, tensor maps, repeated launches and a kernel's own timing."""

import pytest

from bench.analysis.roofs import Roofs
from bench.devices.choice import Target
from bench.errors import BenchError
from bench.hardware.cards import named_gpu
from bench.runner.supervisor import Supervisor
from bench.suites.yaml.load import BUNDLED

RANKS = r"""
    __device__ void rank(int n, int* y) {
        unsigned mine;
        asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(mine));
        if (threadIdx.x == 0 && blockIdx.x < n) y[blockIdx.x] = mine;
    }
    __global__ void k(int n, int* y) { rank(n, y); }
    __global__ void __cluster_dims__(4) fixed(int n, int* y) { rank(n, y); }
    """
CLUSTERS = """
    params: {n: 61, size: 4}
    arrays:
      i: {shape: n, dtype: int32, fill: arange}
      y: {shape: n, dtype: int32}
    expect: {y: i %% size}
    kernels:
      k: {source: k.cu, args: [n, y], block: 32, %s}
    """

# Copies x to y box by box, through shared memory.
BOXES = f"""
    #define BFLOAT16 0
    #include "{BUNDLED}/kernels/tensor_gemm/hopper.cuh"
    struct Maps {{ int bytes; TensorMap from, to; }};
    __global__ void k(const __grid_constant__ Maps maps, int rows, int columns) {{
        __shared__ __align__(1024) char box[8192];
        __shared__ unsigned long long barrier;
        init_barrier(shared_address(&barrier), 1);
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        expect_bytes(shared_address(&barrier), maps.bytes);
        load_box<1>(shared_address(box), maps.from, blockIdx.y * rows, blockIdx.x * columns, shared_address(&barrier));
        await_phase(shared_address(&barrier), 0);
        store_box(maps.to, blockIdx.y * rows, blockIdx.x * columns, shared_address(box));
        await_stores<0>();
    }}
    """
MAPS = """
    params: {m: 50, n: 80, rows: 8, columns: 16, swizzle: 0, dtype: float32}
    arrays:
      x: {shape: [m, n], dtype: dtype}
      y: {shape: m * n, dtype: dtype}
    expect: {y: x}
    tolerance: exact
    kernels:
      k:
        source: k.cu
        tensor_maps:
          source: {array: x, box: [rows, columns], swizzle: swizzle, promotion: 256}
          target: {array: y, shape: [m, n], box: [rows, columns], swizzle: swizzle}
        args: [{bytes: rows * columns * sizeof(dtype), from: source, to: target}, rows, columns]
        block: 1
        grid: cdiv(n, columns), cdiv(m, rows)
    """


@pytest.fixture
def hopper(gpu):
    if gpu.supervisor.conditions.gpu.compute_capability < (9, 0):
        pytest.skip("needs clusters and tensor maps")
    return gpu


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("keys", "size"),
    [
        ("threads: 32 * n, cluster: size", 2),
        ("threads: 32 * n, cluster: size", 16),
        ("threads: 32 * n, entry: fixed", 4),
        ("grid: resident_blocks, cluster: size", 8),
    ],
)
def test_blocks_know_their_rank_in_a_cluster(hopper, keys, size):
    (result,) = hopper.results(CLUSTERS % keys, [f"size={size}"], cu=RANKS)
    hopper.assert_right(result)
    assert result.launches[0].cluster == (size, 1, 1)


@pytest.mark.parametrize(
    ("keys", "status", "phrase"),
    [
        ("grid: n, cluster: 2", "skipped", "61 blocks in the grid's x are not whole clusters of 2"),
        ("grid: 64, cluster: 32", "skipped", "32 blocks a cluster; the limit is 16"),
        ("grid: 64, cluster: 2, entry: fixed", "compile_error", "__cluster_dims__ is (4, 1, 1)"),
    ],
)
def test_clusters_that_cannot_be_launched(emulator, keys, status, phrase):
    emulator.assert_fails(*emulator.results(CLUSTERS % keys, cu=RANKS), status, phrase)


def test_older_cards_skip_clusters_and_tensor_maps(emulator):
    source = "struct Map { char bytes[128]; }; __global__ void k(Map) {} __global__ void plain() {}"
    suite = """
        arrays: {x: {shape: 64, dtype: float32}}
        kernels:
          k: {source: k.cu, tensor_maps: {map: {array: x, box: 16}}, args: [map], block: 1, grid: 1}
          plain: {source: k.cu, block: 1, grid: 2, cluster: 2}
        """
    with Supervisor(Target(emulated=named_gpu("A100"))) as supervisor:
        results = type(emulator)(supervisor, emulator.write).results(suite, cu=source)
    assert [(result.status, "sm_90 or later" in result.reason) for result in results] == [("skipped", True)] * 2


@pytest.mark.parametrize("call", ["__cluster_barrier_wait()", "cooperative_groups::this_cluster().sync()"])
def test_a_clusters_functions_are_beyond_the_emulator_and_older_cards(emulator, call):
    source = f"#include <cooperative_groups.h>\n__global__ void k() {{ {call}; }}"
    suite = "kernels:\n  k: {source: k.cu, block: 1, grid: 2, cluster: 2}"
    emulator.assert_fails(*emulator.results(suite, cu=source), "untimed", "work together as a cluster")
    with Supervisor(Target(emulated=named_gpu("A100"))) as supervisor:
        emulator.assert_fails(
            *type(emulator)(supervisor, emulator.write).results(suite, cu=source), "skipped", "cluster"
        )


@pytest.mark.gpu
def test_tensor_maps_describe_every_copy_of_their_arrays(hopper):
    settings = ["dtype=float32,uint8,bfloat16,int64", "swizzle=0,128", "cache=cold,warm"]
    hopper.assert_right(*hopper.results(MAPS, [*settings, "columns=128/sizeof(dtype)"], cu=BOXES))


@pytest.mark.parametrize(
    ("setting", "phrase"),
    [
        ("n=81", "rows of 324 bytes, not a multiple of 16"),
        ("rows=257", "box extent of 257; the limit is 256"),
        ("columns=3", "box rows of 12 bytes"),
        ("swizzle=32", "wider than its swizzle"),
    ],
)
def test_a_map_beyond_the_accelerators_limits_is_skipped(emulator, setting, phrase):
    emulator.assert_fails(*emulator.results(MAPS, [setting], cu=BOXES), "skipped", "the tensor map of x", phrase)


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("shape: [m, n], box", "box", "a box of 2 extents for a shape of 1"),
        ("shape: [m, n], box", "shape: [m, 2 * n], box", "more than the array holds"),
        ("target}, rows", "target}, target", "__grid_constant__ CUtensorMap"),
    ],
)
def test_a_map_that_can_never_be_right_is_an_error(emulator, old, new, phrase):
    emulator.assert_fails(*emulator.results(MAPS.replace(old, new), cu=BOXES), "compile_error", phrase)


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("swizzle: 0", "swizzle: 48", "must be one of 0, 32, 64, 128"),
        ("array: x", "array: z", "unknown array 'z'"),
        ("source: {array", "x: {array", "has the name of an array"),
        ("block: 1", "block: 1\n        repeat: 1e6", "the limit is 1,000"),
    ],
)
def test_mistyped_keys_are_refused(emulator, old, new, phrase):
    with pytest.raises(BenchError, match=phrase):
        emulator.results(MAPS.replace(old, new), cu=BOXES)


def test_a_repeated_launch_runs_that_often_and_a_kernel_may_have_its_own_timing(device):
    results = device.run("launch", ["count=5", "size=100"])
    device.assert_right(*results.values())
    assert {name: len(result.launches) for name, result in results.items()} == {"stream": 5, "graph": 5, "fused": 1}
    assert {result.cache for result in results.values()} == {"warm"}
    assert results["stream"].problem_hash != results["graph"].problem_hash == results["fused"].problem_hash
    if device.on_gpu:
        assert (results["stream"].method, results["graph"].method) == ("stream", "graph")


def test_a_transfer_is_held_against_the_link(emulator):
    result = emulator.run("transfer", ["size=2^20"])["pinned_upload"]
    floor = Roofs(2**20, 3000, {}, link_gb_per_s=50).floor(result)
    assert (floor.name, floor.time_us) == ("link", pytest.approx(2**22 / 50e3))
    assert Roofs(2**20, 3000, {}).floor(result) is None
