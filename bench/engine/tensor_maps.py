"""What the tensor memory accelerator asks of a map. The driver would say only "invalid value"."""

import math

from bench.hardware.architectures import HOPPER
from bench.model.array import Array
from bench.model.records import Gpu
from bench.model.status import PointError, Status
from bench.model.work import TensorMap

# From the driver's reference for cuTensorMapEncodeTiled.
MAX_RANK = 5
MAX_BOX = 256
MAX_EXTENT = 2**32
ROW_UNIT_BYTES = 16


def check_tensor_map(layout: TensorMap, array: Array, gpu: Gpu) -> None:
    """A map that is wrong for any size is a compile error. One that only this size or card rules out is skipped."""
    (shape, strides), box, name = array.mapped(layout.shape), layout.box, f"the tensor map of {array.name}"
    row_bytes = next((stride for stride in reversed(strides[:-1]) if stride % ROW_UNIT_BYTES), 0)
    box_row_bytes, start_bytes = box[-1] * array.dtype.itemsize, array.dtype.bytes_for(array.offset)
    reach_bytes = array.dtype.bytes_for(math.prod(layout.shape or ()))
    mistakes = {
        f"has a box of {len(box)} extents for a shape of {len(shape)}": len(box) != len(shape),
        f"has {len(shape)} extents; the limit is {MAX_RANK}": len(shape) > MAX_RANK,
        f"has shape {shape}, which is more than the array holds": reach_bytes > array.span_bytes - start_bytes,
        "is not dense along its last axis; give it the `shape` that memory has": strides[-1] != array.dtype.itemsize,
        "is of pageable memory, which a kernel cannot read": array.memory == "pageable",
    }
    limits = {
        f"needs sm_90 or later, and the card is {gpu.arch}": gpu.compute_capability < HOPPER,
        f"has an extent of {max(shape):,}; the limit is {MAX_EXTENT:,}": max(shape) > MAX_EXTENT,
        f"has a box extent of {max(box)}; the limit is {MAX_BOX}": max(box) > MAX_BOX,
        f"has rows of {row_bytes:,} bytes, not a multiple of {ROW_UNIT_BYTES}": row_bytes > 0,
        f"starts {start_bytes} bytes from an aligned address": start_bytes % ROW_UNIT_BYTES > 0,
        f"has box rows of {box_row_bytes} bytes, not a multiple of {ROW_UNIT_BYTES}": box_row_bytes % ROW_UNIT_BYTES
        > 0,
        f"has box rows of {box_row_bytes} bytes, wider than its swizzle": 0 < layout.swizzle_bytes < box_row_bytes,
    }
    statuses: dict[Status, dict[str, bool]] = {"compile_error": mistakes, "skipped": limits}
    for status, causes in statuses.items():
        if cause := next((cause for cause, holds in causes.items() if holds), None):
            raise PointError(status, f"{name} {cause}")
