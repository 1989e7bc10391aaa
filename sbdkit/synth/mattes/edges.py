"""The 34 SMPTE edge wipes: straight edges that travel."""

import numpy as np

from sbdkit.synth.mattes.matte import family, triangle, turns

EDGE_MATTES = [
    *family("bar", **turns(lambda p: p.u, 1, "left_to_right top_to_bottom")),
    *family(
        "box",
        **turns(lambda p: np.maximum(p.u, p.v), 3, "top_left top_right bottom_right bottom_left"),
        **turns(
            lambda p: np.maximum(abs(p.u), (p.v + 1) / 2),
            23,
            "top_center right_center bottom_center left_center",
        ),
    ),
    *family(
        "four-box",
        corners_in=(7, lambda p: -np.minimum(abs(p.u), abs(p.v))),
        corners_out=(8, lambda p: np.maximum(triangle(p.u, 2), triangle(p.v, 2))),
    ),
    *family(
        "barn-door",
        **turns(lambda p: abs(p.u), 21, "vertical horizontal"),
        **turns(lambda p: abs(p.u + p.v), 45, "diagonal_bottom_left diagonal_top_left"),
    ),
    *family("diagonal", **turns(lambda p: p.u + p.v, 41, "top_left top_right")),
    *family("bow-tie", **turns(lambda p: abs(p.u) - abs(p.v), 43, "vertical horizontal")),
    *family(
        "misc-diagonal",
        double_barn_door=(47, lambda p: abs(abs(p.u) - abs(p.v))),
        double_diamond=(48, lambda p: abs(abs(p.u) + abs(p.v) - 1)),
    ),
    *family("vee", **turns(lambda p: p.v + abs(p.u), 61, "down left up right")),
    *family("barn-vee", **turns(lambda p: abs(p.v + 2 * abs(p.u) - 1), 65, "down left up right")),
    *family("zig-zag", **turns(lambda p: p.u + triangle(p.v, 5) / 4, 71, "left_to_right top_to_bottom")),
    *family(
        "barn-zig-zag", **turns(lambda p: abs(p.u + (triangle(p.v, 5) - 0.5) / 4), 73, "vertical horizontal")
    ),
]
