"""The same values in memory that is strided, offset or misaligned."""

import numpy as np

from .binding import lend

FILLER = 0xA5
MARGIN = 64

# For each layout: the view of a block twice as long on each axis, a shift in bytes, and fields of the tensor.
LAYOUTS = {
    "null strides": (lambda block, shape: dense(block, shape), 0, {"strides": None}),
    "every second": (lambda block, _: block[(slice(None, None, 2),) * block.ndim], 0, {}),
    "backwards": (lambda block, shape: np.flip(dense(block, shape)), 0, {}),
    "backwards with gaps": (lambda block, _: block[(slice(None, None, -2),) * block.ndim], 0, {}),
    "column-major": (lambda block, shape: dense(block, shape[::-1]).T, 0, {}),
    "padded rows": (lambda block, shape: block[tuple(map(slice, shape))], 0, {}),
    "offset": (lambda block, shape: dense(block, shape), 0, {"byte_offset": 24}),
    "misaligned": (lambda block, shape: dense(block, shape), 1, {}),
    "misaligned by its offset": (lambda block, shape: dense(block, shape), 3, {"byte_offset": 3}),
    "misaligned with gaps": (lambda block, _: block[(slice(None, None, -2),) * block.ndim], 2, {"byte_offset": 8}),
}


def dense(block, shape):
    return block.reshape(-1)[: np.prod(shape)].reshape(shape)


class LaidOut:
    """A copy of the values amid filler bytes: `view` for NumPy and `array` for the library."""

    def __init__(self, values, layout):
        values = np.asarray(values)
        select, shift, fields = LAYOUTS[layout]
        self.memory = np.full(values.nbytes * 2**values.ndim + 2 * MARGIN, FILLER, np.uint8)
        block = np.ndarray([2 * extent for extent in values.shape], values.dtype, self.memory, MARGIN + shift)
        self.view = select(block, values.shape)
        self.view[...] = values
        self.array = lend(self.view, **fields)

    def has_intact_filler(self):
        values = self.view.copy()
        self.view[...] = np.full(values.itemsize, FILLER, np.uint8).view(values.dtype)[0]
        is_intact = (self.memory == FILLER).all()
        self.view[...] = values
        return is_intact
