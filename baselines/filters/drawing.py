"""Draws graphics, and footage that looks like them, since the labelled sets have few of either."""

import string

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont, ImageOps

from sbdkit.core.measures import MEASURED_SIZE

SIZE = WIDTH, HEIGHT = 192, 108
_Y, _X = np.mgrid[-1:1:32j, -1:1:48j][..., None]


class Artist:
    """`footage` is frames that are no graphics, and `fonts` are files."""

    def __init__(self, footage, fonts, rng):
        self.footage, self.fonts, self.rng = footage, fonts, rng

    def card(self):
        """A title, a logo or a slide."""
        rng, picture = self.rng, self._ground()
        if self._chance(0.25):
            self._slide(picture)
            return _small(picture)
        if self._chance(0.3):
            self._decorate(picture)
        x, y = rng.normal((WIDTH / 2, HEIGHT / 2), (7, 6))
        lines = rng.choice([1, 1, 1, 2, 2, 2, 3, 4, 6])
        size = np.exp(rng.uniform(np.log(5), np.log(60 / lines**0.75)))
        if self._chance(0.3):
            radius, lines = rng.uniform(9, 38), rng.choice([0, 0, 1, 1, 2])
            size = rng.uniform(4, 14)
            self._emblem(picture, x, y - size * lines / 2, radius)
            y += radius
        step, font, ink = size * rng.uniform(0.95, 1.6), self._pick(self.fonts), self._ink(picture)
        mask = Image.new("L", SIZE)
        for line in range(lines):
            own, place = size * rng.uniform(0.7, 1.3), (x, y + (line - (lines - 1) / 2) * step)
            self._write(mask, place, own, rng.uniform(0.15, 0.8), font, "mm")
        if self._chance(0.12):
            mask = mask.rotate(rng.normal(0, 7), Image.Resampling.BILINEAR)
        self._letter(picture, mask, ink)
        return _small(picture)

    def lookalike(self):
        """Footage with what else marks a graphic: a plain surround, darkness, or a line of text."""
        rng, picture, kind = self.rng, self._shot(), self.rng.random()
        if kind < 0.45:  # figures before a plain wall or sky
            mask = Image.new("L", SIZE)
            for x in rng.uniform(30, WIDTH - 30, rng.integers(1, 4)):
                y, height = rng.uniform(40, 90), rng.uniform(16, 42)
                for _ in range(4):
                    centre, radii = rng.normal((x, y), (7, 10)), rng.uniform(0.2, (0.7, 1)) * height
                    ImageDraw.Draw(mask).ellipse([*centre - radii, *centre + radii], 255)
            mask = mask.filter(ImageFilter.BoxBlur(rng.uniform(0, 3)))
            return _small(Image.composite(picture, self._ground(), mask))
        if kind < 0.65:  # at night
            gamma, gain = rng.uniform(2, 5), rng.uniform(90, 255)
            return _small(picture.point([round(gain * (level / 255) ** gamma) for level in range(256)] * 3))
        bar, level = int(rng.uniform(0, 26)), int(rng.choice([0, 0, 255]))
        framed, mask = Image.new("RGB", SIZE, (level,) * 3), Image.new("L", SIZE)
        framed.paste(picture.resize((WIDTH, HEIGHT - 2 * bar)), (0, bar))
        for y in [rng.uniform(88, 102), rng.uniform(6, 15)][: rng.integers(1, 3)]:  # captions
            font = self._pick(self.fonts)
            self._write(mask, (WIDTH / 2, y), rng.uniform(6, 12), rng.uniform(0.2, 0.9), font, "mm")
        framed.paste((255 - level,) * 3 if self._chance(0.7) else self._colour(), mask=mask)
        return _small(framed)

    def _ground(self):
        """Flat, shaded or textured."""
        rng = self.rng
        grey = rng.choice([0, 0, rng.uniform(0, 40), 255, rng.uniform(200, 255), rng.uniform(0, 255)])
        ground = np.zeros((32, 48, 3)) + (grey if self._chance(0.55) else self._colour())
        if self._chance(0.4):
            shade = rng.normal(0, 0.1) * _X + rng.normal(0, 0.15) * _Y
            shade = shade - rng.uniform(0, 0.7) * (_X**2 + _Y**2 - 0.5)
            ground += shade * (ground / 2 + rng.uniform(0, 40, 3))
        if self._chance(0.4):
            texture = self._pick(self.footage).astype(float)
            texture = texture if self._chance(0.4) else texture.mean(2, keepdims=True)
            ground += (texture - texture.mean((0, 1))) * rng.uniform(0.05, 0.7)
        if self._chance(0.2):
            ground += rng.normal(0, rng.uniform(1, 8), (32, 48, 1))
        picture = Image.fromarray(ground.clip(0, 255).astype(np.uint8))
        picture = picture.filter(ImageFilter.BoxBlur(self._pick([0, rng.uniform(0, 3)])))
        return picture.resize(SIZE, Image.Resampling.BILINEAR)

    def _decorate(self, picture):
        """Stripes behind the middle, or pictures and shapes around it."""
        rng, draw = self.rng, ImageDraw.Draw(picture)
        if self._chance(0.3):
            for y in rng.uniform(0, HEIGHT, rng.integers(1, 5)):
                draw.line((0, y, WIDTH, y + rng.normal(0, 10)), self._colour(), int(rng.integers(2, 22)))
            return
        mask, fill = Image.new("L", SIZE), self._shot()
        for angle in rng.uniform(0, 2 * np.pi, rng.integers(2, 14)):
            centre = (1 + np.array([np.cos(angle), np.sin(angle)]) * rng.uniform(0.85, 1.3)) * SIZE / 2
            radii = rng.uniform(6, 30, 2)
            ImageDraw.Draw(mask).ellipse([*centre - radii, *centre + radii], 255)
            if self._chance(0.5):
                ImageDraw.Draw(fill).ellipse([*centre - radii, *centre + radii], self._colour())
        picture.paste(fill, mask=mask)

    def _emblem(self, picture, x, y, radius):
        """Nested shapes, each the same to the left as to the right, and a few letters."""
        rng, corners = self.rng, self.rng.choice([2, 3, 4, 16, 16])
        angles = np.linspace(0, np.pi, corners + 1)
        reach = 1 if corners > 4 else rng.uniform(0.7, 1.2, corners + 1)
        half = np.stack([np.sin(angles) * rng.uniform(0.8, 1.6) * reach, np.cos(angles) * reach], 1)
        outline = np.concatenate([half, half[::-1] * (-1, 1)])
        for share in np.cumprod([1, *rng.uniform(0.7, 0.93, rng.integers(3))]):
            points = (outline * radius * share + (x, y)).ravel().tolist()
            ImageDraw.Draw(picture).polygon(points, self._ink(picture, (x, y)))
        mask, size = Image.new("L", SIZE), radius * rng.uniform(0.5, 1.5)
        self._write(mask, (x, y), size, 1.4 * radius / WIDTH, self._pick(self.fonts), "mm")
        self._letter(picture, mask, self._ink(picture, (x, y)))

    def _slide(self, picture):
        rng, draw = self.rng, ImageDraw.Draw(picture)
        size, x, y = rng.uniform(4, 9), rng.uniform(8, 38), rng.uniform(6, 22)
        step, ink, mask = size * rng.uniform(1.1, 1.7), self._ink(picture), Image.new("L", SIZE)
        for _ in range(rng.choice([0, 0, 1, 2, 3])):  # panels, or a screen's windows
            corner = rng.uniform(-15, (WIDTH - 45, HEIGHT - 38))
            colour = self._colour() if self._chance(0.3) else (int(rng.integers(256)),) * 3
            draw.rectangle([*corner, *corner + rng.uniform(22, 130, 2)], colour)
        for _ in range(rng.integers(3)):
            top = rng.choice([0, HEIGHT - 9, y + step / 2])
            draw.rectangle((0, top, WIDTH, top + rng.uniform(1, 14)), self._colour())
        if self._chance(0.5):
            inset = self._shot().resize(rng.integers(22, 68, 2).tolist())
            picture.paste(inset, rng.integers((82, 18), (128, 52)).tolist())
        font = self._pick(self.fonts)
        for line in range(rng.integers(3, 11)):
            self._write(mask, (x, y + line * step), size, rng.uniform(0.2, 0.85), font, "lm")
        picture.paste(ink, mask=mask)

    def _write(self, mask, place, size, share, font, anchor):
        """Nonsense across about this share of the width."""
        letters = string.ascii_uppercase if self._chance(0.6) else string.ascii_lowercase
        if "CJK" in font:
            letters = "".join(map(chr, range(0x4E00, 0x4E80)))
        count = max(1, round(share * WIDTH / ((1 if "CJK" in font else 0.6) * size)))
        text = "".join(self.rng.choice(list(letters + "   "), count)).strip() or "A"
        stroke = int(size > 14 and self._chance(0.4))
        ImageDraw.Draw(mask).text(
            place, text, 255, ImageFont.truetype(font, size), anchor, stroke_width=stroke
        )

    def _letter(self, picture, mask, ink):
        """Plain, or with a glow, a shadow or a sheen."""
        if self._chance(0.3):
            halo = mask.filter(ImageFilter.BoxBlur(self.rng.uniform(1, 9))).point(lambda level: 2 * level)
            picture.paste(
                self._pick([(0, 0, 0), tuple(part // 2 for part in ink), self._colour()]), mask=halo
            )
        fill = Image.new("RGB", SIZE, ink)
        if self._chance(0.3):
            fill = Image.blend(fill, ImageChops.multiply(fill, ImageOps.autocontrast(self._shot())), 0.6)
        picture.paste(fill, mask=mask)

    def _ink(self, picture, place=(WIDTH / 2, HEIGHT / 2)):
        """A colour that shows against the picture there."""
        ground = np.array(picture.getpixel(tuple(np.clip(place, 0, (WIDTH - 1, HEIGHT - 1)).astype(int))))
        while True:
            grey = self._pick([0, 255, 255, int(self.rng.integers(256))])
            ink = (grey,) * 3 if self._chance(0.5) else self._colour()
            if np.abs(ink - ground).max() > 60:
                return ink

    def _colour(self):
        return tuple((self.rng.beta(0.7, 0.7, 3) * self.rng.choice([255, 255, 120])).astype(int).tolist())

    def _shot(self):
        return Image.fromarray(self._pick(self.footage)).resize(SIZE, Image.Resampling.BICUBIC)

    def _pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def _chance(self, probability):
        return self.rng.random() < probability


def _small(picture):
    return np.array(picture.resize(MEASURED_SIZE, Image.Resampling.BOX))
