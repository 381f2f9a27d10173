"""The keys of a suite. Their descriptions reach editors through the JSON Schema."""

from typing import Annotated, Any, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from bench.errors import suggest
from bench.model.array import Memory, Role
from bench.model.point import CACHES, Timing
from bench.model.records import UNITS
from bench.model.text import Text
from bench.model.work import AddressMode, FilterMode, TextureMemory
from bench.suites.yaml import fields as f
from bench.suites.yaml.tree import Tree

RoleName = Annotated[Role, *f.one_of("role", *get_args(Role))]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, tree: Any) -> Any:
        if not isinstance(tree, dict):
            raise ValueError(f"takes a mapping with keys such as {', '.join(list(cls.model_fields)[-3:])}")
        for key in tree:
            if key not in cls.model_fields:
                raise key.error(f"unknown key '{key}'. {suggest(key, cls.model_fields)}")
        return {key: value for key, value in tree.items() if value is not None}


class ArraySpec(Section):
    memory: Annotated[Memory, *f.one_of("memory", *get_args(Memory))] = "device"
    """Where the array lives."""
    role: RoleName | None = None
    """Inferred from `expect` unless stated."""
    fill: f.Filling | None = None
    """zeros, ones, normal, arange, a number, {uniform: [lo, hi]}, {integers: [lo, hi]}, x.npy or file.py:function."""
    order: Annotated[str, *f.one_of("order", "row", "column")] | None = None
    """column stores each matrix, which is the last two axes, a column at a time."""
    strides: f.Shape | None = None
    """The step along each axis, in elements."""
    offset: f.Scalar | None = None
    """The elements from an aligned address to the first one."""
    shape: f.Shape
    """n, or [m, k]."""
    dtype: f.Name
    """An element type, a param that holds one, or a choice: 'float32' if wide else dtype."""


class TensorMapSpec(Section):
    promotion: f.Scalar | None = None
    """The bytes that L2 fetches at a time: 0, 64, 128 (default) or 256."""
    shape: f.Shape | None = None
    """The array seen with other extents. Default: its own."""
    array: f.Name
    """The array that the map describes."""
    box: f.Shape
    """The extents of one copy, in the order of the array's."""
    swizzle: f.Scalar | None = None
    """The shared-memory swizzle in bytes: 0 (default), 32, 64 or 128."""


class TextureSpec(Section):
    channels: f.Scalar | None = None
    """1 (default); or 2 or 4, which is then the array's last axis."""
    memory: Annotated[TextureMemory, *f.one_of("memory", *get_args(TextureMemory))] | None = None
    """linear is the array's own memory, and the default for one axis. array is a copy in a CUDA array."""
    normalized: f.Scalar | None = None
    """true for coordinates from 0 to 1."""
    as_float: f.Scalar | None = None
    """true to read integers as floats of their range, as cudaReadModeNormalizedFloat does."""
    array: f.Name
    """The array that the texture reads."""
    filter: Annotated[FilterMode, *f.one_of("filter", *get_args(FilterMode))] = "point"
    """linear interpolates."""
    address: Annotated[AddressMode, *f.one_of("address", *get_args(AddressMode))] = "clamp"
    """What is read beyond the edges."""


class LaunchSpec(Section):
    entry: f.Entry | None = None
    """The __global__ function; {expressions} are substituted. Default: the kernel's key."""
    launcher: f.Entry | None = None
    """Instead of `entry`, a host function that takes `args` and then the stream."""
    symbols: dict[f.Name, f.Name] = {}
    """The array to copy into each __constant__ or __device__ variable."""
    threads: f.Dimensions | None = None
    """Threads in all; the grid is ceil(threads / block)."""
    grid: f.Dimensions | None = None
    """Blocks in one to three dimensions; may use resident_blocks."""
    shared: f.Scalar | None = None
    """Dynamic shared memory in bytes."""
    cluster: f.Dimensions | None = None
    """Blocks a cluster in one to three dimensions. Cards before Hopper skip the kernel."""
    cooperative: f.Scalar | None = None
    """true for a kernel that synchronises its whole grid."""
    tensor_maps: dict[f.Name, TensorMapSpec] = {}
    """CUtensorMaps for the tensor memory accelerator, which `args` passes by name."""
    textures: dict[f.Name, TextureSpec] = {}
    """Texture objects, which `args` passes by name."""
    repeat: f.Scalar | None = None
    """How many times in a row this launch is made. All are timed as one."""
    defines: dict[f.Name, f.Scalar | None] = {}
    """Macros and their expressions."""
    include: f.Folders = ()
    """Folders to search for headers."""
    options: f.Options = ()
    """Compiler options; {expressions} are substituted."""
    compiler: Annotated[str, *f.one_of("compiler", "auto", "nvrtc", "nvcc")] | None = None
    """auto tries NVRTC and then nvcc."""
    arch: f.Architecture | None = None
    """An architecture-specific target such as sm_90a. Other cards skip the kernel."""
    source: f.File | None = None
    """The .cu file, relative to this one."""
    args: f.Arguments | None = None
    """Arrays, expressions, tensor maps, textures, null and structs as {field: value}, in the kernel's order."""
    block: f.Dimensions | None = None
    """Threads a block in one to three dimensions, or auto."""

    @property
    def descriptors(self) -> dict[Text, TensorMapSpec | TextureSpec]:
        return {**self.tensor_maps, **self.textures}


class Claims(Section):
    """What a suite says of all its kernels, and a kernel may say of itself."""

    where: f.Conditions = ()
    """Points that fail a condition do not exist."""
    check: f.Products | None = None
    """Small, ragged param values at which the emulator verifies each variant."""
    expect: dict[f.Name, f.Reference] | None = None
    """Each output's reference: an array expression, file.py:function or {kernel: name}."""
    tolerance: f.Allowance | None = None
    """exact, a share of the data's size, or {rtol, atol, equal_nan}."""
    flops: f.Scalar | None = None
    """Floating-point operations in one launch."""
    bytes: f.Scalar | None = None
    """Bytes that one launch must move. Default: from the arrays' roles."""
    unit: Annotated[str, *f.one_of("unit", *UNITS)] | None = None
    """The compute roof that applies. Default: from the dtype."""


class TimingSpec(Section):
    warmup: f.Count | None = None
    """A fixed number of untimed samples first."""
    repeats: f.Count | None = None
    """A fixed number of samples."""
    sustain: f.Seconds = Timing.sustain
    """Seconds of load before measuring."""
    precision: f.Share = Timing.precision
    """Sampling stops when the interval's half-width is within this share of the time."""
    launch: Annotated[str, *f.one_of("launch", "graph", "stream")] = Timing.launch
    """stream includes the cost of launching."""
    timeout: f.Positive = Timing.timeout
    """Seconds that each checked launch may take, and the timing as a whole."""
    cache: Annotated[str, *f.one_of("cache", *CACHES)] = Timing.cache
    """Whether a launch finds its data in L2. May be swept."""


class KernelSpec(LaunchSpec, Claims):
    steps: list[LaunchSpec] | None = None
    """Launches that are timed as one. Each inherits the launch keys given beside `steps`."""
    call: f.PythonFunction | None = None
    """file.py:function. Its parameters choose the arrays and params that it gets."""
    framework: Annotated[str, *f.one_of("framework", "cupy", "torch", "numba")] | None = None
    """Whose arrays `call` is given. Default: by what its file imports."""
    roles: dict[f.Name, RoleName] = {}
    """This kernel's own roles for arrays."""
    sweep: f.Products | None = None
    """Axes of this kernel's own, which multiply the suite's."""
    params: dict[f.Name, f.Name] = {}
    """Values of this kernel's own."""
    timing: TimingSpec | None = None
    """Keys that replace the suite's for this kernel."""


class SuiteSpec(Claims):
    """A bench suite or family."""

    name: f.Name | None = None
    """Default: the file's stem."""
    use: f.Name | None = None
    """A family to start from: a bundled name or a path."""
    params: dict[f.Name, f.Scalar] = {}
    """Defaults, which `sweep` and --set override."""
    baseline: f.Name | None = None
    """The kernel that the speedup column is relative to."""
    timing: TimingSpec = Field(default_factory=TimingSpec)
    arrays: dict[f.Name, ArraySpec] = {}
    kernels: dict[f.Name, KernelSpec]
    sweep: f.Products = ((),)
    """A mapping is a product of axes; a list of mappings is their union."""


def validate(tree: Tree, file: Text) -> SuiteSpec:
    try:
        return SuiteSpec.model_validate(tree)
    except ValidationError as failure:
        error = failure.errors()[0]
    place, subject = file, "a suite"
    for step in error["loc"]:
        if isinstance(tree, dict) and step in tree:
            place = next(key for key in tree if key == step)
            tree, subject = tree[place], f"'{place}'"
        elif isinstance(tree, list) and isinstance(step, int):
            tree = tree[step]
    if error["type"] == "missing":
        raise place.error(f"{subject} needs '{error['loc'][-1]}'.")
    causes = {"dict_type": "takes a mapping", "list_type": "takes a list"}
    raise place.error(f"{subject} {causes.get(error['type'], error['msg'].removeprefix('Value error, '))}.")


def json_schema() -> dict[str, Any]:
    schema = SuiteSpec.model_json_schema()
    del schema["required"]  # `use` may bring the kernels.
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "bench suite"}
