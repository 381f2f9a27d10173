"""Tensor maps, which only the driver can encode."""

import ctypes

from cuda.bindings import driver as cu

from bench.devices.cuda.driver import check
from bench.hardware.architectures import TENSOR_MAP_BYTES
from bench.model.array import Array
from bench.model.work import TensorMap

# The type matters to a copy only through its size, and to a reducing store through its arithmetic.
UNSIGNED_BY_SIZE = {1: "UINT8", 2: "UINT16"}


def _bytes_option(options: type, prefix: str, nbytes: int) -> object:
    return getattr(options, prefix + (f"{nbytes}B" if nbytes else "NONE"))


def encode_tensor_map(layout: TensorMap, array: Array, address: int) -> bytes:
    dtype, (shape, all_strides) = array.dtype, array.mapped(layout.shape)
    unsigned = dtype.coded or (dtype.kind != "f" and dtype.itemsize < 4)
    name = UNSIGNED_BY_SIZE[dtype.itemsize] if unsigned else dtype.name.upper()
    # The driver counts from the innermost extent, whose stride it does not take.
    strides = all_strides[-2::-1]
    promotion = "CU_TENSOR_MAP_L2_PROMOTION_L2_" if layout.promotion_bytes else "CU_TENSOR_MAP_L2_PROMOTION_"
    encoded = check(
        cu.cuTensorMapEncodeTiled(
            getattr(cu.CUtensorMapDataType, f"CU_TENSOR_MAP_DATA_TYPE_{name}"),
            len(shape),
            address,
            [cu.cuuint64_t(extent) for extent in reversed(shape)],
            [cu.cuuint64_t(stride) for stride in strides or [0]],
            [cu.cuuint32_t(extent) for extent in reversed(layout.box)],
            [cu.cuuint32_t(1)] * len(shape),
            cu.CUtensorMapInterleave.CU_TENSOR_MAP_INTERLEAVE_NONE,
            _bytes_option(cu.CUtensorMapSwizzle, "CU_TENSOR_MAP_SWIZZLE_", layout.swizzle_bytes),
            _bytes_option(cu.CUtensorMapL2promotion, promotion, layout.promotion_bytes),
            cu.CUtensorMapFloatOOBfill.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        )
    )
    return ctypes.string_at(encoded.getPtr(), TENSOR_MAP_BYTES)
