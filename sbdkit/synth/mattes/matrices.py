"""The 34 SMPTE matrix wipes: blocks of an 8×8 grid that appear along a path."""

import numpy as np
from numpy.typing import NDArray

from sbdkit.synth.mattes.matte import (
    Field,
    Pattern,
    Plane,
    earlier_of,
    family,
    flipped,
    mirrored,
    step,
    transposed,
    turned,
    turns,
)

Order = NDArray[np.intp]
_SIDE = 8
_HALF = _SIDE // 2


def _blocks(order: Order) -> Pattern:
    return lambda p: p.cells(order)


def _snake(rows: int, columns: int) -> Order:
    """Along the top row from the left, and back along the next."""
    order = np.arange(rows * columns).reshape(rows, columns)
    order[1::2] = order[1::2, ::-1]
    return order


def _diagonal_snake() -> Order:
    row, column = np.indices((_SIDE, _SIDE))
    key = (row + column) * _SIDE + np.where((row + column) % 2, row, column)
    return key.argsort(axis=None).argsort().reshape(key.shape)


def _spiral(rows: int, columns: int) -> Order:
    """Clockwise and inwards from the top left: the top row, then a turned spiral in what is left."""
    top = np.arange(columns)[None]
    return top if rows == 1 else np.vstack([top, np.rot90(_spiral(columns, rows - 1), -1) + columns])


def _beside_its_mirror(order: Order) -> Order:
    return np.hstack([order, order[:, ::-1]])


def _waterfall(p: Plane) -> Field:
    return step(p.v, _SIDE) + 3.0 * step(p.u, _SIDE)


_down_and_up = _snake(_HALF, _SIDE).T
_same = _blocks(_beside_its_mirror(_down_and_up))
_opposite = _blocks(np.hstack([_down_and_up, np.rot90(_down_and_up, 2)]))
_diagonal = _blocks(_diagonal_snake())
_diagonal_opposite = earlier_of(_diagonal, turned(_diagonal, 2))
_clockwise = _blocks(_spiral(_SIDE, _SIDE))
_two_boxes = _blocks(_beside_its_mirror(_spiral(_HALF, _SIDE).T))
_four_boxes = _blocks(_beside_its_mirror(_beside_its_mirror(_spiral(_HALF, _HALF)).T))
_CORNERS = "top_left{0} top_right{0} bottom_right{0} bottom_left{0}"

MATRIX_MATTES = [
    *family(
        "snake",
        top_left_horizontal=(301, _blocks(_snake(_SIDE, _SIDE))),
        top_left_vertical=(302, _blocks(_snake(_SIDE, _SIDE).T)),
        **turns(_diagonal, 303, _CORNERS.format("_diagonal")),
    ),
    *family(
        "spiral",
        **turns(_clockwise, 310, _CORNERS.format("_clockwise")),
        **turns(transposed(_clockwise), 314, _CORNERS.format("_counter_clockwise")),
    ),
    *family(
        "parallel-snakes",
        vertical_top_same=(320, _same),
        vertical_bottom_same=(321, flipped(_same)),
        vertical_top_left_opposite=(322, _opposite),
        vertical_bottom_left_opposite=(323, flipped(_opposite)),
        horizontal_left_same=(324, transposed(_same)),
        horizontal_right_same=(325, turned(_same)),
        horizontal_top_left_opposite=(326, transposed(_opposite)),
        horizontal_top_right_opposite=(327, turned(_opposite)),
        diagonal_bottom_left_opposite=(328, flipped(_diagonal_opposite)),
        diagonal_top_left_opposite=(329, _diagonal_opposite),
    ),
    *family(
        "box-snakes",
        two_box_top=(340, _two_boxes),
        two_box_bottom=(341, flipped(_two_boxes)),
        two_box_left=(342, transposed(_two_boxes)),
        two_box_right=(343, turned(_two_boxes)),
        **turns(_four_boxes, 344, "four_box_vertical four_box_horizontal"),
    ),
    *family(
        "waterfall",
        vertical_left=(350, _waterfall),
        vertical_right=(351, mirrored(_waterfall)),
        horizontal_left=(352, transposed(_waterfall)),
        horizontal_right=(353, turned(_waterfall)),
    ),
]
