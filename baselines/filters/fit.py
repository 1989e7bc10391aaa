"""Fit the network behind `--skip graphic`: python fit.py FOLDER_OF_SETS FOOTAGE FOLDER_OF_FONTS."""

import csv
import string
import sys
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from torch import nn

from sbdkit.core.measures import MEASURED_SIZE
from sbdkit.detectors.graphics import WEIGHTS, patches
from sbdkit.video import frames_at

SETS = ("train", "wide_train")
STEPS, CARDS, FRAMES_A_SHOT = 8000, 12000, 6
WIDTH, HEIGHT = 256, 144  # at which cards are drawn
rng = np.random.default_rng(0)


def labelled_frames(root):
    """Luma from the middle of each shot that is not blank, and whether the shot is a graphic."""
    with Path(__file__).with_name("labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["set"] in SETS and row["graphic"]]
    frames, labels = [], []
    for (name, video), shots in groupby(rows, lambda row: (row["set"], row["video"])):
        indices = []
        for shot in (shot for shot in shots if shot["blank"] == "0"):
            first, last = int(shot["first_frame"]), int(shot["last_frame"])
            indices += np.rint(first + (last - first) * np.linspace(0.2, 0.8, FRAMES_A_SHOT)).tolist()
            labels += [shot["graphic"] == "1"] * FRAMES_A_SHOT
        frames.append(frames_at(root / name / f"{video}.mp4", indices, MEASURED_SIZE))
    return luma(frames), np.array(labels)


def footage_frames(root):
    """From the opening of each training clip. Hardly any is a graphic, and they have many more sources."""
    with (root / "videos.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "train" and int(row["frames"]) > 30]
    return luma([frames_at(root / row["file"], range(0, 31, 6), MEASURED_SIZE) for row in rows])


def luma(batches):
    return np.rint(np.concatenate(batches) @ [0.299, 0.587, 0.114]).astype(np.uint8)


def words(length):
    letters = string.ascii_uppercase if rng.random() < 0.5 else string.ascii_lowercase
    return "".join(rng.choice(list(letters + "     "), length))


def enlarged(frame, width, height):
    return Image.fromarray(frame).resize((width, height), Image.Resampling.BICUBIC)


def background(footage):
    """Flat, shaded or faintly textured."""
    level = rng.choice([0, rng.uniform(0, 40), 255, rng.uniform(200, 255), rng.uniform(0, 255)])
    y, x = np.mgrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
    shade = np.zeros_like(x)
    if (kind := rng.random()) < 0.25:
        shade = rng.normal(0, 15) * x + rng.normal(0, 15) * y - rng.uniform(0, 30) * (x * x + y * y - 0.5)
    elif kind < 0.55:
        texture = enlarged(rng.choice(footage), WIDTH, HEIGHT).filter(ImageFilter.BoxBlur(rng.uniform(0, 9)))
        shade = (np.array(texture) - np.mean(texture)) * rng.uniform(0.1, 0.7)
    return Image.fromarray((level + shade).clip(0, 255).astype(np.uint8)), level


def card(footage, fonts):
    """A title, a logo with words, or a slide."""
    picture, level = background(footage)
    draw, is_slide = ImageDraw.Draw(picture), rng.random() < 0.35
    ink = int(rng.uniform(level + 40, 255) if level < 128 else rng.uniform(0, level - 60))
    lines = rng.integers(3, 11) if is_slide else rng.choice([1, 1, 1, 2, 2, 3, 4, 6])
    size = rng.uniform(5, 11) if is_slide else np.exp(rng.uniform(np.log(6), np.log(65 / lines**0.7)))
    step = size * rng.uniform(1.1, 1.7)
    x, y = WIDTH / 2 + rng.normal(0, 8), (HEIGHT - step * (lines - 1)) / 2 + rng.normal(0, 10)
    if is_slide:
        x, y = rng.uniform(10, 50), rng.uniform(8, 30)
        for _ in range(rng.choice([0, 0, 1, 2, 3])):  # panels, or a screen's windows
            corner = rng.uniform(-20, (WIDTH - 60, HEIGHT - 50))
            draw.rectangle([*corner, *corner + rng.uniform(30, 170, 2)], int(rng.integers(256)))
        for _ in range(rng.integers(3)):
            top = rng.choice([0, HEIGHT - 12, y + step / 2])
            draw.rectangle((0, top, WIDTH, top + rng.uniform(1, 18)), int(rng.integers(256)))
        if rng.random() < 0.5:
            inset = enlarged(rng.choice(footage), *rng.integers(30, 90, 2))
            picture.paste(inset, (int(rng.uniform(110, 170)), int(rng.uniform(25, 70))))
    elif rng.random() < 0.25:
        radius = rng.uniform(8, 28)
        shape = rng.choice([draw.ellipse, draw.rectangle])
        shape((x - radius, y - radius * 1.5, x + radius, y + radius / 2), None, ink, int(rng.integers(2, 15)))
        y += radius
    font = rng.choice(fonts)
    for line in range(lines):
        own = size * rng.uniform(0.7, 1.3)
        text = words(max(2, round(rng.uniform(0.2, 0.85) * WIDTH / (0.6 * own))))
        anchor, stroke = "lm" if is_slide else "mm", int(own > 14 and rng.random() < 0.4)
        draw.text((x, y + line * step), text, ink, ImageFont.truetype(font, own), anchor, stroke_width=stroke)
    return np.array(picture.resize(MEASURED_SIZE, Image.Resampling.BOX))


def lookalike(footage, fonts):
    """Footage with what else marks a graphic: a plain surround, darkness, or a line of text."""
    picture, kind = enlarged(rng.choice(footage), WIDTH, HEIGHT), rng.random()
    if kind < 0.45:  # figures before a plain wall or sky
        mask = Image.new("L", picture.size)
        for x in rng.uniform(40, WIDTH - 40, rng.integers(1, 4)):
            y, height = rng.uniform(45, 110), rng.uniform(18, 55)
            for _ in range(4):
                a, b, across, down = rng.normal(x, 9), rng.normal(y, 12), *rng.uniform(0.2, (0.7, 1)) * height
                ImageDraw.Draw(mask).ellipse((a - across, b - down, a + across, b + down), 255)
        mask = mask.filter(ImageFilter.BoxBlur(rng.uniform(0, 4)))
        picture = Image.composite(picture, background(footage)[0], mask)
    elif kind < 0.65:  # at night
        gamma, gain = rng.uniform(2, 5), rng.uniform(90, 255)
        picture = picture.point(lambda level: gain * (level / 255) ** gamma)
    else:  # with captions, often on bars
        bar, level = int(rng.uniform(0, 35)), int(rng.choice([0, 0, 255]))
        framed = Image.new("L", picture.size, level)
        framed.paste(picture.resize((WIDTH, HEIGHT - 2 * bar)), (0, bar))
        picture, font = framed, ImageFont.truetype(rng.choice(fonts), rng.uniform(8, 14))
        for y in [rng.uniform(118, 136), rng.uniform(8, 20)][: rng.integers(1, 3)]:
            ImageDraw.Draw(picture).text((WIDTH / 2, y), words(rng.integers(8, 35)), 255 - level, font, "mm")
    return np.array(picture.resize(MEASURED_SIZE, Image.Resampling.BOX))


def varied(frame):
    """Mirrored, reframed, dimmed and put in borders, none of which changes what it is."""
    width, height = MEASURED_SIZE
    frame = frame[:, :: rng.choice([1, -1])]
    if rng.random() < 0.5:
        left, top, right, bottom = rng.uniform(0, 0.12, 4) * (width, height, width, height)
        box = left, top, width - right, height - bottom
        x, y = rng.integers(4, 12) * (rng.random() < 0.35), rng.integers(2, 7) * (rng.random() < 0.4)
        inner = Image.fromarray(frame).resize((width - 2 * x, height - 2 * y), Image.Resampling.LANCZOS, box)
        frame = np.pad(inner, ((y, y), (x, x)), constant_values=rng.choice([0, 0, 0, 0, 0, 16, 255]))
    if rng.random() < 0.5:
        frame = np.rint(255 * (frame / 255) ** rng.uniform(0.7, 1.4) * rng.uniform(0.6, 1.1)).clip(0, 255)
    return frame.astype(np.uint8)


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*sides) for sides in [(48, 24), (216, 32), (64, 24), (24, 1)])

    def forward(self, inputs):
        maps = self.layers[0](inputs).relu()
        windows = maps.unfold(1, 3, 1).unfold(2, 3, 1).permute(0, 1, 2, 4, 5, 3).flatten(3).flatten(1, 2)
        maps = self.layers[1](windows).relu()
        pooled = torch.cat([maps.mean(1), maps.amax(1)], 1)
        return self.layers[3](self.layers[2](pooled).relu()).ravel()


def fit(frames, labels, fonts):
    torch.manual_seed(0)
    footage = frames[~labels]
    cards = [card(footage, fonts) for _ in range(CARDS)]
    lookalikes = [lookalike(footage, fonts) for _ in range(CARDS)]
    # Each pool, how often it is varied, and its share of a batch
    pools = [(footage, 5, 64), (lookalikes, 2, 24), (frames[labels], 20, 16), (cards, 2, 24)]
    pools = [(np.array([varied(each) for each in pool for _ in range(n)]), share) for pool, n, share in pools]
    targets = (torch.arange(128) >= pools[0][1] + pools[1][1]).float()
    network = Network()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=STEPS)
    for _ in range(STEPS):
        batch = np.concatenate([pool[rng.integers(len(pool), size=share)] for pool, share in pools])
        loss = nn.functional.binary_cross_entropy_with_logits(network(torch.tensor(patches(batch))), targets)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return {
        f"{name}{number}": np.ascontiguousarray(values.detach().numpy().T)
        for number, layer in enumerate(network.layers)
        for name, values in layer.named_parameters()
    }


if __name__ == "__main__":
    torch.set_num_threads(1)
    sets, clips, font_folder = map(Path, sys.argv[1:])
    (edited, is_graphic), unedited = labelled_frames(sets), footage_frames(clips)
    font_files = sorted(map(str, font_folder.rglob("*.ttf")))
    weights = fit(np.concatenate([edited, unedited]), np.pad(is_graphic, (0, len(unedited))), font_files)
    np.savez(WEIGHTS, **weights)
