"""63 mattes outside the SMPTE set, of the families that editing programs offer."""

import numpy as np

from sbdkit.synth.mattes.matte import Field, Pattern, Plane, family, ramp, step, transposed, triangle, turned


def _random(seed: int, rows: int, columns: int) -> Field:
    """Evenly spread values in a random order. RandomState, because NumPy never changes its stream."""
    return np.random.RandomState(seed).permutation(rows * columns).reshape(rows, columns) / (rows * columns)


def _blinds(count: int, delay: float = 0) -> Pattern:
    return lambda p: ramp(p.u, count) + delay * step(p.u, count)


def _checkerboard(count: int, within: Pattern) -> Pattern:
    """The black squares fill by the pattern `within`, then the white ones."""
    return lambda p: (step(p.u, count) + step(p.v, count)) % 2 + within(p)


def _angled_bar(degrees: float) -> Pattern:
    return lambda p: p.x * np.cos(np.radians(degrees)) + p.y * np.sin(np.radians(degrees))


def _ripple(distance: Pattern, rings: float) -> Pattern:
    return lambda p: distance(p) + 0.25 * np.sin(2 * np.pi * rings * distance(p))


def _smooth_noise(p: Plane, seed: int, count: int) -> Field:
    table = _random(seed, count + 1, count + 1)
    row, column = step(p.v, count), step(p.u, count)
    down, across = (
        t * t * (3 - 2 * t) for t in ((p.v + 1) / 2 * count - row, (p.u + 1) / 2 * count - column)
    )
    upper, lower = (table[r, column] * (1 - across) + table[r, column + 1] * across for r in (row, row + 1))
    return upper * (1 - down) + lower * down


def _clouds(seed: int, count: int) -> Pattern:
    return lambda p: np.sum([_smooth_noise(p, seed + i, count << i) / 2**i for i in range(4)], axis=0)


def _blocks(seed: int, rows: int, columns: int) -> Pattern:
    return lambda p: p.cells(_random(seed, rows, columns))


def _comb(count: int) -> Pattern:
    return lambda p: np.where(step(p.v, count) % 2, -p.u, p.u)


def _dots(count: int) -> Pattern:
    return lambda p: np.hypot(triangle(p.x, count), triangle(p.y, count))


def _swirl(arms: int, twist: float) -> Pattern:
    return lambda p: (arms * p.angle() + twist * p.radius()) % 1


def _wave(count: float, height: float) -> Pattern:
    return lambda p: p.u + height * np.sin(np.pi * count * p.v)


def _shatter(seed: int, count: int) -> Pattern:
    """The cells around random points, in turn."""

    def pattern(p: Plane) -> Field:
        nearest, order = np.full(p.x.shape, np.inf), np.zeros(p.x.shape)
        for index, (u, v) in enumerate(2 * _random(seed, count, 2) - 1):
            distance = p.radius(u, v)
            order[distance < nearest] = index
            nearest = np.minimum(nearest, distance)
        return order

    return pattern


def _flower(petals: int) -> Pattern:
    return lambda p: p.radius() / (0.6 + 0.6 * abs(np.cos(np.pi * petals * p.angle())))


OTHER_MATTES = [
    *family(
        "blinds",
        vertical_wide=_blinds(4),
        vertical_narrow=_blinds(10),
        vertical_cascade=_blinds(7, delay=0.3),
        horizontal_wide=turned(_blinds(4)),
        horizontal_narrow=turned(_blinds(10)),
        horizontal_cascade=turned(_blinds(7, delay=0.3)),
        rising=lambda p: ramp(p.x + p.y, 3),
        falling=lambda p: ramp(p.x - p.y, 3),
    ),
    *family(
        "checkerboard",
        across=_checkerboard(4, lambda p: ramp(p.u, 4)),
        down=_checkerboard(6, lambda p: ramp(p.v, 6)),
        fine=_checkerboard(10, lambda p: ramp(p.u, 10)),
        squares=_checkerboard(5, lambda p: np.maximum(triangle(p.u, 5), triangle(p.v, 5))),
        sweep=_checkerboard(8, lambda p: (step(p.u, 8) + step(p.v, 8)) / 7),
    ),
    *family(
        "angled-bar",
        **{f"{degrees}_degrees": _angled_bar(degrees) for degrees in (15, 30, 65, 110, 150, 165)},
    ),
    *family(
        "ripple",
        wide=_ripple(Plane.radius, 2),
        narrow=_ripple(Plane.radius, 4.5),
        corner=_ripple(lambda p: p.radius(-1, -1), 2),
        square=_ripple(lambda p: np.maximum(abs(p.u), abs(p.v)), 3),
        rings=lambda p: 3 * p.radius() % 1,
    ),
    *family(
        "clouds",
        coarse=_clouds(10, 2),
        medium=_clouds(20, 4),
        fine=_clouds(30, 8),
        drifting=lambda p: _clouds(40, 4)(p) + p.u,
        rising=lambda p: _clouds(50, 5)(p) - p.v,
        burst=lambda p: _clouds(60, 4)(p) + 1.5 * p.radius(),
    ),
    *family(
        "blocks",
        large=_blocks(1, 4, 4),
        medium=_blocks(2, 8, 8),
        small=_blocks(3, 16, 16),
        grain=_blocks(4, 32, 32),
        sweep=lambda p: _blocks(5, 12, 12)(p) + step(p.u, 12) / 6,
    ),
    *family(
        "random-bars",
        vertical=_blocks(6, 1, 28),
        horizontal=_blocks(7, 28, 1),
        melt=lambda p: _blocks(8, 1, 20)(p) + p.v,
        streaks=lambda p: 2 * _blocks(9, 24, 1)(p) + p.u,
    ),
    *family(
        "comb",
        horizontal_wide=_comb(4),
        horizontal_narrow=_comb(12),
        vertical_wide=transposed(_comb(4)),
        vertical_narrow=transposed(_comb(12)),
    ),
    *family(
        "dots",
        large=_dots(3),
        small=_dots(7),
        diamonds=lambda p: triangle(p.x, 5) + triangle(p.y, 5),
        sweep=lambda p: _dots(8)(p) + p.u,
        burst=lambda p: _dots(9)(p) + 2 * p.radius(),
    ),
    *family(
        "swirl",
        one_arm=_swirl(1, 1.5),
        two_arms=_swirl(2, -1.5),
        three_arms=_swirl(3, 1),
        five_arms=_swirl(5, -1.2),
        outwards=lambda p: np.ceil(3 * p.radius() - p.angle()) + p.angle(),
    ),
    *family(
        "wave",
        across_long=_wave(1, 0.35),
        across_short=_wave(4, 0.15),
        down_long=turned(_wave(1.5, 0.3)),
        down_short=turned(_wave(3, 0.15)),
    ),
    *family("shatter", large=_shatter(1, 16), medium=_shatter(2, 40), small=_shatter(3, 100)),
    *family("flower", three_petals=_flower(3), five_petals=_flower(5), eight_petals=_flower(8)),
]
