"""The 26 SMPTE iris wipes: shapes that grow from the middle."""

import numpy as np

from sbdkit.synth.mattes.matte import Field, Pattern, Plane, family, turned, turns


def _growing(x: Field, y: Field) -> Pattern:
    """The polygon with these corners, all of whose outline can be seen from the origin."""
    along = np.linspace(0, len(x), 4096, endpoint=False)
    x, y = (np.interp(along, np.arange(len(values)), values, period=len(values)) for values in (x, y))
    outline = Plane(x, y, 1, 1)
    return lambda p: p.radius() / np.interp(p.angle(), outline.angle(), outline.radius(), period=1)


def _regular(*radii: float) -> Pattern:
    """Corners at equal angles, the first at the top."""
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    return _growing(np.sin(angles) * radii, -np.cos(angles) * radii)


def _arrow_head() -> Pattern:
    return _growing(np.array([0, 0.85, 0, -0.85]), np.array([-1, 0.85, 0.35, 0.85]))


def _eye() -> Pattern:
    t = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    return _growing(np.cos(t), 0.33 * np.sin(t) * abs(np.sin(t)))


def _heart() -> Pattern:
    t = np.linspace(0, 2 * np.pi, 128, endpoint=False)
    height = 13 * np.cos(t) - 5 * np.cos(2 * t) - 2 * np.cos(3 * t) - np.cos(4 * t)
    return _growing(16 * np.sin(t) ** 3, -height - 2)


def _keyhole() -> Pattern:
    t = np.linspace(-2.6, 2.6, 64)
    return _growing(np.r_[0.55 * np.sin(t), 0.55, -0.55], np.r_[-0.35 - 0.55 * np.cos(t), 1, 1])


IRIS_MATTES = [
    *family(
        "iris",
        rectangle=(101, lambda p: np.maximum(abs(p.u), abs(p.v))),
        diamond=(102, lambda p: abs(p.u) + abs(p.v)),
    ),
    *family("triangle", **turns(_regular(1, 1, 1), 103, "up right down left")),
    *family("arrow-head", **turns(_arrow_head(), 107, "up right down left")),
    *family("pentagon", up=(111, _regular(*[1] * 5)), down=(112, turned(_regular(*[1] * 5), 2))),
    *family("hexagon", **turns(turned(_regular(*[1] * 6)), 113, "horizontal vertical")),
    *family(
        "ellipse",
        circle=(119, Plane.radius),
        **turns(lambda p: np.hypot(p.x, 1.8 * p.y), 120, "horizontal vertical"),
    ),
    *family("eye", **turns(_eye(), 122, "horizontal vertical")),
    *family(
        "round-rect", **turns(lambda p: (p.x**6 + (1.6 * p.y) ** 6) ** (1 / 6), 124, "horizontal vertical")
    ),
    *family(
        "star",
        four_point=(127, _regular(*[1, 0.35] * 4)),
        five_point=(128, _regular(*[1, 0.42] * 5)),
        six_point=(129, _regular(*[1, 0.58] * 6)),
    ),
    *family("misc-shape", heart=(130, _heart()), keyhole=(131, _keyhole())),
]
