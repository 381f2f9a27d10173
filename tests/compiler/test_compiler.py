import codecs
import subprocess
import sys

import pytest

from bench.compiler import backends, toolkit
from bench.compiler.build import compile_variant
from bench.compiler.cache import digest
from bench.compiler.header_cache import cached_build
from bench.compiler.sources import Sources
from bench.compiler.tracing import traced
from bench.model.status import PointError
from bench.model.work import Variant

both = pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])


def build(source, entry="k", arch="sm_90", **options):
    return compile_variant(Variant(source, entry, **options), arch, Sources())


@both
def test_signatures(write, compiler):
    source = write(
        "k.cu",
        """
        #include <cuda_bf16.h>
        #include <cuda_fp16.h>
        #define T 1
        #define N 2
        namespace mine { enum Mode { fast };
        template <int> static __global__ void k(const __half* __restrict__, __nv_bfloat16, size_t, bool, Mode,
                                                float4*, volatile int*, void*, double) {} }
        """,
    )
    assert ", ".join(map(str, build(source, "mine::k<3>", compiler=compiler).signature.parameters)) == (
        "__half*, __nv_bfloat16, unsigned long long, bool, int, void*, int*, void*, double"
    )


@both
def test_nvccs_float_defaults_and_line_info(write, compiler):
    binary = build(
        write("k.cu", "__global__ void k(float* x) { x[0] = x[1] / x[2] + x[3] * x[4]; }"), compiler=compiler
    )
    ptx = binary.ptx.read_text()
    assert ("div.rn.f32" in ptx, "fma.rn.f32" in ptx, ".ftz" in ptx, ".loc" in ptx) == (True, True, False, True)
    assert "FFMA" in toolkit.nvdisasm(binary.image)


@both
def test_awkward_paths_and_macros_stay_text(tmp_path, compiler):
    folder = tmp_path / "é, $(touch x) 'y'"
    folder.mkdir()
    (folder / "h.cuh").write_text("constexpr int size = 4;")
    text = '#include "h.cuh"\r\n__global__ void k(TYPE* x) { *x = size; } // caf\xe9\r\n'
    (folder / "k.cu").write_bytes(codecs.BOM_UTF8 + text.encode())
    binary = build(folder / "k.cu", compiler=compiler, defines=(("TYPE", "unsigned int"),))
    assert str(binary.signature.parameters[0]) == "unsigned int*"


@pytest.mark.parametrize(
    "include",
    [
        '#include "a.cuh"',
        '/* a note */ #include /* more */ "a.cuh"',
        "#include <a.cuh>",
        '#define H "a.cuh"\n#include H',
    ],
)
def test_the_cache_sees_a_header_that_a_header_includes(write, include):
    source = write("k.cu", f"{include}\n__global__ void k(Number* x) {{}}")
    folders = (write("lib/a.cuh", '#include "deep/b.cuh"').parent,)
    write("lib/deep/b.cuh", "using Number = int;")
    first = build(source, include=folders)
    made = first.image.stat().st_mtime_ns
    assert build(source, include=folders).image.stat().st_mtime_ns == made
    write("lib/deep/b.cuh", "using Number = float;")
    assert [str(each.signature.parameters[0]) for each in (first, build(source, include=folders))] == ["int*", "float*"]


def test_a_binary_is_filed_under_the_headers_that_were_compiled(write):
    source, sources = write("k.cu", '#include "h.cuh"\n__global__ void k(Number* x) {}'), Sources()
    write("h.cuh", "using Number = int;")
    compile_variant(Variant(source, "k"), "sm_80", sources)
    variant = Variant(source, "k")
    write("h.cuh", "using Number = float;")
    with pytest.raises(PointError, match=r"h\.cuh was changed during the run"):
        compile_variant(variant, "sm_90", sources)
    write("h.cuh", "using Number = int;")
    assert str(build(source).signature.parameters[0]) == "int*"
    assert str(compile_variant(variant, "sm_90", sources).signature.parameters[0]) == "int*"


def test_a_header_that_is_saved_and_put_back_during_a_build_is_built_again(write):
    source, header = write("k.cu", ""), write("h.cuh", "right")
    read = []

    def compile_(folder):
        if not read:
            header.write_text("wrong")
        read.append(header.read_text())
        (folder / "product").write_text(read[-1])
        if read == ["wrong"]:
            header.write_text("right")
        return [header]

    folder, _ = cached_build("test", digest(source), Variant(source, "k"), Sources(), compile_)
    assert (read, (folder / "product").read_text()) == (["wrong", "right"], "right")


@both
@pytest.mark.parametrize(
    "text",
    [
        "#define NAME(x) #x\n#define FILE(x) NAME(x.cuh)\n#include FILE(number)",
        '#inc\\\nlude "number.cuh"',
        '#if __has_include("number.cuh")\n#include "number.cuh"\n#else\nusing Number = int;\n#endif',
    ],
    ids=["pasted", "split", "optional"],
)
def test_a_new_header_that_the_compiler_would_find_first_is_seen(write, compiler, text):
    source = write("k.cu", f"{text}\n__global__ void k(Number* x) {{}}")
    folders = () if "__has" in text else (write("lib/number.cuh", "using Number = int;").parent,)
    found = [build(source, include=folders, compiler=compiler)]
    for name in ("float", "double"):
        write("number.cuh", f"using Number = {name};")
        found.append(build(source, include=folders, compiler=compiler))
    assert [str(each.signature.parameters[0]) for each in found] == ["int*", "float*", "double*"]
    assert len({each.source_digest for each in found}) == 3


def test_a_header_that_the_compiler_did_not_read_changes_nothing(write):
    source = write("k.cu", '#if 0\n#include "h.cuh"\n#endif\n__global__ void k() {}')
    write("h.cuh", "// one")
    first = build(source)
    write("h.cuh", "// two")
    assert build(source) == first


@pytest.mark.parametrize("folder", [".", "elsewhere"])
def test_a_relative_include_option_is_followed_and_its_headers_are_watched(emulator, write, monkeypatch, folder):
    write("src/k.cu", "#include <h.h>\n__global__ void k(float* y) { *y = F; }")
    monkeypatch.chdir(write(f"{folder}/note", "").parent)
    suite = """
        arrays: {y: {shape: 1, dtype: float}}
        expect: {y: 2}
        kernels: {k: {source: src/k.cu, args: [y], block: 1, grid: 1, options: [-Iinc]}}
        """
    write("inc/h.h", "#define F 2")
    emulator.assert_right(*emulator.results(suite))
    write("inc/h.h", "#define F 3")
    emulator.assert_fails(*emulator.results(suite), "wrong_result")


def test_a_header_in_the_current_folder_does_not_hide_the_one_beside_the_source(write, monkeypatch):
    monkeypatch.chdir(write("elsewhere/h.cuh", "using Number = float;").parent)
    write("h.cuh", "using Number = int;")
    assert (
        str(build(write("k.cu", '#include "h.cuh"\n__global__ void k(Number*) {}')).signature.parameters[0]) == "int*"
    )


def test_nvrtc_may_crash_or_be_killed(write, monkeypatch):
    """Each macro doubles the last, so this never finishes, and its process is ended at the limit."""
    endless = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(60)) + "#define M0\nM60"
    monkeypatch.setattr(backends, "COMPILE_LIMIT_S", 1)
    with pytest.raises(PointError, match=r"NVRTC crashed on k\.cu, or did not finish"):
        build(write("k.cu", endless), compiler="nvrtc")
    monkeypatch.undo()
    (server := backends.NVRTC._running[0]).kill()
    server.wait()
    assert build(write("k.cu", "__global__ void k() {}")).resources.compiler == "nvrtc"


def test_resources(write):
    source = write(
        "k.cu",
        """
        __global__ void other(double* x) { x[0] *= x[1]; }
        __global__ void __launch_bounds__(1024, 2) k(float* x, int n) {
            __shared__ float s[100];
            float v[64];
            for (int i = 0; i < 64; ++i) v[i] = x[i * threadIdx.x];
            for (int j = 0; j < n; ++j) for (int i = 0; i < 64; ++i) v[i] *= v[(i + 1) % 64];
            s[threadIdx.x] = v[0];
            __syncthreads();
            for (int i = 0; i < 64; ++i) x[i * threadIdx.x] = v[i] + s[i];
        }
        __global__ void literal(float* x) { x[0] *= 0.1; }
        """,
    )
    k = build(source).resources
    assert (k.registers, k.static_shared_bytes, k.barriers, k.max_threads, k.fp64_instructions) == (32, 400, 1, 1024, 0)
    assert k.spill_bytes > 0
    assert build(source, "literal").resources.fp64_instructions == 1


@pytest.mark.parametrize(
    ("entry", "options", "status", "phrase"),
    [
        ("sacle", {}, "compile_error", "Did you mean 'scale'"),
        ("big", {}, "compile_error", "Give a template its arguments"),
        ("helper", {}, "compile_error", "not a __global__ function"),
        ("big<99999>", {}, "skipped", "too much shared data"),
        ("scale", {"arch": "sm_100a"}, "skipped", "needs sm_100a, and the card is sm_90"),
        ("scale", {"options": ("--no-such-option",)}, "compile_error", "no-such-option"),
    ],
)
def test_failures_say_what_to_do(write, entry, options, status, phrase):
    source = write(
        "k.cu",
        """
        __device__ void helper() {}
        __global__ void __launch_bounds__(64) scale(float* x) {}
        template <int N> __global__ void big(float* x) { __shared__ float s[N]; s[(int)x[0]] = 1; x[0] = s[(int)x[1]]; }
        """,
    )
    with pytest.raises(PointError) as raised:
        compile_variant(Variant(source, entry, **options), "sm_90", Sources())
    assert (raised.value.status, phrase in raised.value.reason) == (status, True), raised.value.reason


@both
@pytest.mark.parametrize("arch", ["sm_75", "sm_120"])
def test_a_traced_twin_stamps_only_its_own_kernel(write, compiler, arch):
    source = write(
        "k.cu",
        """
        __device__ __noinline__ float twice(float x) { return 2 * x; }
        __global__ void before(float* x) { *x = 1; }
        __global__ void k(float* x) { if (x[1]) return; x[0] = twice(x[2]); if (x[3]) asm volatile("exit;"); x[4] = 0; }
        __global__ void after(float* x) { *x = 2; }
        """,
    )
    twin = traced(build(source, arch=arch, compiler=compiler))
    assert twin.ptx.read_text().count("%globaltimer") == 2
    assert "GLOBALTIMER" in toolkit.nvdisasm(twin.image)


def test_two_launchers_never_share_a_static_variable(write):
    """The loader merges such variables across libraries, unless they are hidden. This needs no GPU."""
    source = (
        "inline int& tile() { static int t = %d; return t; }\nvoid launch(int* out, cudaStream_t) { *out = tile()++; }"
    )
    images = [build(write(f"{tile}.cu", source % tile), "launch", host=True).image for tile in (64, 128)]
    program = (
        "import ctypes as c, sys\n"
        "for image in sys.argv[1:]:\n"
        "    out, stream = c.c_int(), c.c_void_p(); pointer = c.pointer(out)\n"
        "    library = c.CDLL(image); library.bench_anchor\n"
        "    library.bench_launch_0((c.c_void_p * 2)(c.addressof(pointer), c.addressof(stream))); print(out.value)"
    )
    done = subprocess.run([sys.executable, "-c", program, *images], capture_output=True, text=True)
    assert done.stdout.split() == ["64", "128"], done.stderr
