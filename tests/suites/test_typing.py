"""Suites as people type and save them."""

import codecs
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.errors import BenchError
from bench.model.expressions import evaluate, expression
from bench.model.text import Text
from bench.suites.yaml.load import load_suite
from bench.suites.yaml.space import YamlSpace


@pytest.mark.parametrize(
    ("written", "size"),
    [
        *[(text, 10**6) for text in ("1e6", "1_000_000", "1.0E+06")],
        *[(text, 2**20) for text in ("2^20", "2**20", "1 << 20", "0x100000")],
        *[(text, 4096) for text in ('"4096"', "4096.0", "[4096]", "8192 / 2")],
        ("2^24-1", 16_777_215),
        ("2*ten^2", 200),
    ],
)
def test_sizes(sweep, written, size):
    (point,) = sweep(f"params: {{ten: 10}}\nsweep:\n  n: {written}").points()
    assert (point.params["n"], type(point.params["n"]), point.arrays[0].shape) == (size, int, (size,))


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("0100", "leading zero"),
        ("[1,024]", "leading zero"),
        ("[1,000,000]", "leading zero"),
        ("1,500", "several values"),
        ("16:32", "from: 16, to: 32"),
        ("4k", "4000 or 4096"),
        ("2.5", "whole number"),
        ("-4", "whole number"),
        ("9^9^9", r"limited to 2\^256"),
        ("1 << 10^9", r"limited to 2\^256"),
        ("\"'a' * 10^12\"", "cannot evaluate"),
        ("1 / 0", "by zero"),
        ('__import__("os")', "refused"),
        ("sms.real", "refused"),
        ("(lambda: 1)()", "not valid YAML|refused"),
        ("{from: 1, to: 9, step: 0}", "must not be 0"),
        ("{from: 1, to: 9, times: 1}", "must not be 0"),
        ("{from: 9, to: 1, step: 1}", "never gets there"),
        ("{from: 1, to: 1e9}", "limit is 1,000,000"),
        ("[]", "no values"),
    ],
)
def test_bad_sizes_name_their_line(sweep, written, message):
    with pytest.raises(BenchError, match=rf"suite\.yaml:[29]: .*({message})"):
        sweep(f"sweep:\n  n: {written}")


def test_words_that_yaml_takes_for_booleans_are_names(sweep):
    points = sweep("""
        kernels:
          no: &k {source: k.cu, args: [n, y, on, off], block: 1, grid: 1}
          on: *k
        sweep: {kernel: [no, on], n: 1, y: 2, on: 3, off: 4}
        """).points()
    assert [(point.kernel, point.work[0].args) for point in points] == [("no", (1, 2, 3, 4)), ("on", (1, 2, 3, 4))]


def test_a_key_given_twice_names_both_lines(sweep):
    with pytest.raises(BenchError, match=r"suite\.yaml:10: 'n' is given twice.*suite\.yaml:9"):
        sweep("sweep:\n  n: 1\n  n: 2")


@pytest.mark.parametrize(
    "launch",
    [
        "\n    source: k.cu\n    args: a\n    block: 16, 16\n    grid: cdiv(k, 16), cdiv(m, 16)",
        "\n    source: k.cu\n    args: [a]\n    block: (16, 16)\n    grid: [cdiv(k, 16), cdiv(m, 16)]",
        " {source: k.cu, args: [a], block: 16, 16, grid: cdiv(k, 16), cdiv(m, 16)}",
    ],
)
def test_commas_that_yaml_splits_at(sweep, launch):
    (point,) = sweep(
        f"params: {{m: 20, k: 40}}\narrays: {{a: {{shape: m, k, dtype: f32}}}}\nkernels:\n  g:{launch}"
    ).points()
    assert (point.arrays[0].shape, point.work[0].block) == ((20, 40), (16, 16))
    assert [extent.text for extent in point.work[0].grid] == ["cdiv(k, 16)", "cdiv(m, 16)"]


@pytest.mark.parametrize(
    ("written", "name"),
    [*[(text, "float32") for text in ("float32", "FP32", "f32", "float")], ("bf16", "bfloat16"), ("half", "float16")],
)
def test_dtypes(sweep, written, name):
    suite = (
        f"arrays: {{a: {{shape: 1, dtype: {written}}}}}\nkernels: {{k: {{source: k.cu, args: a, block: 1, grid: 1}}}}"
    )
    assert next(sweep(suite).points()).arrays[0].dtype.name == name


def test_a_dtype_may_be_a_choice(sweep):
    suite = """
        arrays: {a: {shape: 1, dtype: "'unsigned int' if wide else dtype"}}
        kernels: {k: {source: k.cu, args: a, block: 1, grid: 1}}
        sweep: {wide: [1, 0], dtype: half}
        """
    assert [point.arrays[0].dtype.name for point in sweep(suite).points()] == ["uint32", "float16"]


@pytest.mark.parametrize(
    ("right", "wrong", "line", "nearest"),
    [
        ("sweep:", "swep:", 7, "sweep"),
        ("threads:", "thread:", 6, "threads"),
        ("kernel: mine", "kernel: mien", 8, "mine"),
        ("  block: [", "  blok: [", 10, "block"),
        ("k.cu", "kk.cu", 4, "k.cu"),
        ("use: gemm", "use: gem", 1, "gemm"),
        ("[m, n, a]", "[m, n, alpa]", 5, "alpha"),
        ("baseline: cublas", "baseline: cuBLAS", 11, "cublas"),
    ],
)
def test_misspellings(sweep, right, wrong, line, nearest):
    suite = (
        "use: gemm\nkernels:\n  mine:\n    <<: {source: k.cu, block: block}\n    args: [m, n, a]\n    threads: n\n"
        "sweep:\n  kernel: mine\n  size: 64\n  block: [8]\nbaseline: cublas\n"
    )
    assert list(sweep(suite).points())
    with pytest.raises(BenchError, match=rf"suite\.yaml:{line}: .*mean '{nearest}'"):
        sweep(suite.replace(right, wrong))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
    ],
)
def test_encodings_and_awkward_paths_give_the_same_points(save, tmp_path, root, monkeypatch):
    folder = tmp_path / "mes noyaux é"
    folder.mkdir()
    (folder / "whole_program.cu").write_text("")
    (folder / "s.yaml").write_bytes(save((root / "tests/cases/whole_program.yaml").read_text()))
    monkeypatch.chdir(root / "tests")
    points = list(YamlSpace(load_suite(folder / "s.yaml"), None).points())
    assert [point.params["block"] for point in points] == [32, 256, 1000]
    assert points[0].variants[0].source == folder / "whole_program.cu"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "sweep: {n: {from: 1, to: 2000}, m: {from: 1, to: 2000}}\nflops: m",
            "4,000,000 points, and the limit is 1,000,000",
        ),
        ("#" * 2**20, "1 MB"),
        ("a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(28)), "limit of"),
        ("a: &a [*a]", "limit of"),
        ("a: " + "[" * 5000, "nested"),
        ("params: {n: m, m: n + 1}", "cycle: n -> m -> n"),
        ("params: {n: 1, x: 2}", "'x' is both a param and an array"),
        ("params: {n: 1, sms: 2}", "reserved"),
        ("params: {n: 1}\nwhere: n > 1", "no point passes"),
        ("params: {n: 1}\ntiming: {cache: hot}", "unknown cache"),
        ("params: {n: 1}\ntiming: 3", "'timing' takes a mapping"),
        ("params: {n: 1}\ncheck: {m: 1}", "param in `check`"),
        ("params:\n\tn: 1", "not valid YAML"),
        ("params: {n: 4 – 2}", "holds '–' (en dash)"),
    ],
    ids=lambda value: value[:24],
)
def test_refusals(sweep, text, message):
    with pytest.raises(BenchError, match=re.escape(message)):
        sweep(text)


@pytest.mark.parametrize("text", ["x.tofile('f')", "x.__class__", "[v for v in x]", "x.data", "open('f')"])
def test_array_expressions_reach_nothing_else(text):
    with pytest.raises(BenchError, match="refused"):
        expression(Text(text), arrays=True)


@given(st.text("0123456789n^*+-/%<>=(),. ek_'", max_size=12))
def test_any_text_is_a_value_or_a_clear_error(text):
    try:
        parsed = expression(Text(text, "here"))
        assert isinstance(evaluate(parsed, dict.fromkeys(parsed.names, 3)), int | float | str)
    except BenchError as error:
        assert str(error).startswith("here: ")
