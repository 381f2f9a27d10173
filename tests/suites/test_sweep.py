import json

import jsonschema
import pytest
import yaml

from bench.errors import BenchError
from bench.suites.yaml.schema import json_schema


def values(sweep, *names):
    return [tuple(point.params.get(name) for name in names) for point in sweep.points()]


def test_an_axis_multiplies_only_the_kernels_that_depend_on_it(sweep):
    swept = sweep(
        "use: gemm\nwhere: block <= size\nsweep: {size: [16, 64], block: [8, 32], kernel: [naive, tiled, cublas]}"
    )
    assert [(point.kernel, point.params["size"], point.params.get("block")) for point in swept.points()] == [
        *[("naive", 16, 8), ("tiled", 16, 8), ("cublas", 16, None)],
        *[("naive", 64, 8), ("tiled", 64, 8), ("cublas", 64, None), ("naive", 64, 32), ("tiled", 64, 32)],
    ]
    assert (swept.info.axes, swept.info.size_axes) == (("size", "block"), ("size",))


def test_unions_rows_and_ranges(sweep):
    swept = sweep("""
        use: gemm
        sweep:
          - {kernel: cublas, size: {from: 2, to: 8, times: 2}}
          - kernel: cublas
            m, n, k: [[1, 2, 3], [4, 5, 6]]
          - {kernel: cublas, size: {from: 8, to: 11, step: 3}, alpha: {from: 0.8, to: 1, step: 0.2}}
        """)
    assert sorted(values(swept, "m", "k", "alpha")) == sorted(
        [(2, 2, 1), (4, 4, 1), (8, 8, 1), (1, 3, 1), (4, 6, 1), (8, 8, 0.8), (11, 11, 0.8), (11, 11, 1)]
    )


def test_set_beats_sweep_beats_params_beats_use(sweep):
    suite = "use: saxpy\nparams: {a: 3, block: 64}\nsweep: {kernel: per_element, size: 8, block: 128}"
    assert values(sweep(suite), "a", "block", "n") == [(3, 128, 8)]
    assert values(sweep(suite, ["block=32,cdiv(100, 3)", "a=5"]), "a", "block") == [(5, 32), (5, 34)]
    assert values(sweep(suite, ["size={from: 1, to: 2}"]), "n") == [(1,), (2,)]


def test_an_unused_axis_is_a_typo_unless_a_kernel_left_out_uses_it(sweep):
    assert len(list(sweep("use: gemm\nsweep: {block: [8, 16]}", ["kernel=cublas"]).points())) == 1
    with pytest.raises(BenchError, match=r"--set sise=8: nothing uses the axis 'sise'. Did you mean 'size'"):
        sweep("use: gemm", ["sise=8"])


def test_a_family_holds_no_sweep(sweep, write):
    write("family.yaml", "use: gemm\nsweep: {size: 8}")
    with pytest.raises(BenchError, match=r"family\.yaml:2: .*holds no sweep"):
        sweep("use: family.yaml")


def test_keys_match_across_cards_and_spellings(sweep):
    suite = "sweep: {n: [2 * sms, %s]}"
    h100, l4 = list(sweep(suite % "1e3").points()), list(sweep(suite % "1000.0", gpu="L4").points())
    assert [point.key for point in h100] == [point.key for point in l4]
    assert [h100[0].params, l4[0].params] == [{"n": 264}, {"n": 116}]


def test_roles_and_default_bytes(sweep):
    (saxpy,) = sweep("use: saxpy\nsweep: {kernel: per_element, size: 100}").points()
    (add,) = sweep("use: vector_add\nsweep: {kernel: per_element, size: 100}").points()
    assert (saxpy.roles, saxpy.bytes) == ({"x": "in", "y": "inout"}, 1200)
    assert (add.roles, add.bytes) == ({"a": "in", "b": "in", "c": "out"}, 1200)


def test_macros_keep_floats_apart_from_sizes(sweep):
    (point,) = sweep("""
        params: {n: 4096.0, scale: 2.0, dtype: half}
        arrays: {x: {shape: n, dtype: dtype}}
        kernels:
          k:
            <<: {source: k.cu, args: [x], block: 1, grid: 1}
            defines: {N: n, HALF: n / 2, SCALE: scale, T: ctype(dtype), MODE: fast, FLAG: null}
        """).points()
    expected = {"N": "4096", "HALF": "2048", "SCALE": "2.0", "T": "__half", "MODE": "fast", "FLAG": "1"}
    assert dict(point.variants[0].defines) == expected


def test_checks_never_contradict_a_kernel_that_reads_size(sweep):
    swept = sweep("""
        use: gemm
        kernels:
          square: {source: k.cu, args: [size, a, b, c], block: 1, grid: 1}
        sweep: {kernel: [square, naive], size: 4096}
        """)
    square, naive = ([check.params["m"] for check in swept.checks(point)] for point in swept.points())
    assert (square, naive) == ([67], [67, 33, 1, 130])


def test_the_json_schema_is_current_and_takes_every_bundled_file(root):
    schema = json.loads((root / "docs/suite.schema.json").read_text())
    assert schema == json_schema(), "run: bench schema > docs/suite.schema.json"
    for path in [*root.glob("suites/*.yaml"), *root.glob("kernels/*/*.yaml")]:
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"kernels": {"k": {"sorce": "k.cu"}}}, schema)
