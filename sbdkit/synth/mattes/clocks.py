"""The 39 SMPTE clock wipes: hands that sweep about a pivot."""

from dataclasses import replace

import numpy as np

from sbdkit.synth.mattes.matte import (
    Field,
    Plane,
    earlier_of,
    family,
    flipped,
    mirrored,
    transposed,
    turned,
    turns,
)


def _top_half(p: Plane) -> Plane:
    """The bottom half made a reflection of the top."""
    return replace(p, y=-abs(p.y))


def _from_top(p: Plane) -> Field:
    return p.angle(0, -1)


def _from_top_left(p: Plane) -> Field:
    return np.arctan2(p.v + 1, p.u + 1)


def _parallel(p: Plane) -> Field:
    return np.where(p.y < 0, _from_top(p), turned(_from_top, 2)(p))


def _saloon_door(p: Plane) -> Field:
    return np.arctan2(p.v + 1, 2 * (1 - abs(p.u)))


def _wipers(p: Plane) -> Field:
    return (0.5 - _top_half(p).angle(0, -0.5)) % 1


_from_both_corners = earlier_of(_from_top_left, turned(_from_top_left, 2))

CLOCK_MATTES = [
    *family(
        "clock", **turns(Plane.angle, 201, "clockwise_twelve clockwise_three clockwise_six clockwise_nine")
    ),
    *family(
        "pin-wheel",
        **turns(lambda p: 2 * p.angle() % 1, 205, "two_blade_vertical two_blade_horizontal"),
        four_blade=(207, lambda p: 4 * p.angle() % 1),
    ),
    *family(
        "fan",
        **turns(lambda p: -abs(p.angle() - 0.5), 211, "center_top center_right"),
        **turns(lambda p: abs(_from_top(p) - 0.5), 231, "top right bottom left"),
    ),
    *family(
        "double-fan",
        **turns(lambda p: np.arctan2(abs(p.x), abs(p.y)), 213, "fan_out_vertical fan_out_horizontal"),
        **turns(lambda p: abs(_from_top(_top_half(p)) - 0.5), 235, "fan_in_vertical fan_in_horizontal"),
    ),
    *family(
        "single-sweep",
        **turns(_from_top, 221, "clockwise_top clockwise_right clockwise_bottom clockwise_left"),
        clockwise_top_left=(241, _from_top_left),
        counter_clockwise_bottom_left=(242, flipped(_from_top_left)),
        clockwise_bottom_right=(243, turned(_from_top_left, 2)),
        counter_clockwise_top_right=(244, mirrored(_from_top_left)),
    ),
    *family(
        "double-sweep",
        **turns(_parallel, 225, "parallel_vertical parallel_diagonal"),
        opposite_vertical=(227, lambda p: _from_top(_top_half(p))),
        opposite_horizontal=(228, turned(lambda p: _from_top(_top_half(p)), 3)),
        parallel_diagonal_top_left=(245, _from_both_corners),
        parallel_diagonal_bottom_left=(246, flipped(_from_both_corners)),
    ),
    *family(
        "saloon-door",
        top=(251, _saloon_door),
        left=(252, transposed(_saloon_door)),
        bottom=(253, flipped(_saloon_door)),
        right=(254, turned(_saloon_door)),
    ),
    *family(
        "windshield",
        right=(261, _wipers),
        up=(262, turned(_wipers, 3)),
        **turns(lambda p: -abs(_wipers(p) - 0.5), 263, "vertical horizontal"),
    ),
]
