"""Fit the network behind `--skip graphic`: python fit.py FOLDER_OF_SETS FOOTAGE FOLDER_OF_FONTS."""

import csv
import sys
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from drawing import Artist
from PIL import Image
from torch import nn

from sbdkit.core.measures import MEASURED_SIZE
from sbdkit.detectors.graphics import WEIGHTS, patches
from sbdkit.video import frames_at

SETS = ("train", "wide_train", "pool")
STEPS, CARDS, FRAMES_A_SHOT = 12000, 24000, 6
rng = np.random.default_rng(0)


def labelled_frames(root):
    """Frames from the middle of each shot that is not blank, and whether the shot is a graphic."""
    with Path(__file__).with_name("labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["set"] in SETS and row["graphic"]]
    frames, labels = [], []
    for (name, video), shots in groupby(rows, lambda row: (row["set"], row["video"])):
        indices = []
        for shot in (shot for shot in shots if shot["blank"] != "1"):
            first, last = int(shot["first_frame"]), int(shot["last_frame"])
            indices += np.rint(first + (last - first) * np.linspace(0.2, 0.8, FRAMES_A_SHOT)).tolist()
            labels += [shot["graphic"] == "1"] * FRAMES_A_SHOT
        frames.append(frames_at(root / name / f"{video}.mp4", indices, MEASURED_SIZE))
    return np.concatenate(frames), np.array(labels)


def footage_frames(root):
    """From the opening of each training clip. Hardly any is a graphic, and they have many more sources."""
    with (root / "videos.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "train" and int(row["frames"]) > 30]
    return np.concatenate([frames_at(root / row["file"], range(0, 31, 6), MEASURED_SIZE) for row in rows])


def varied(frame):
    """Mirrored, reframed, recoloured and put in borders, none of which changes what it is."""
    width, height = MEASURED_SIZE
    frame = frame[:, :: rng.choice([1, -1]), rng.permutation(3) if rng.random() < 0.3 else slice(None)]
    if rng.random() < 0.5:
        left, top, right, bottom = rng.uniform(0, 0.12, 4) * (width, height, width, height)
        box = left, top, width - right, height - bottom
        x, y = rng.integers(4, 12) * (rng.random() < 0.3), rng.integers(2, 7) * (rng.random() < 0.35)
        inner = Image.fromarray(frame).resize((width - 2 * x, height - 2 * y), Image.Resampling.LANCZOS, box)
        frame = np.pad(inner, ((y, y), (x, x), (0, 0)), constant_values=rng.choice([0, 0, 0, 0, 0, 16, 255]))
    if rng.random() < 0.3:
        grey = frame.mean(2, keepdims=True)
        frame = (grey + (frame - grey) * rng.choice([0, 0.5, 1.5, 2.2])).clip(0, 255)
    if rng.random() < 0.5:
        gain = rng.uniform(0.6, 1.1) if rng.random() < 0.65 else rng.uniform(0.12, 0.5)
        frame = np.rint(255 * (frame / 255) ** rng.uniform(0.7, 1.4) * gain).clip(0, 255)
    return frame.astype(np.uint8)


class Network(nn.Module):
    """The same as `graphic_probabilities`."""

    def __init__(self):
        super().__init__()
        shapes = [(80, 32, 1), (32, 48, 3, 2), (48, 64, (3, 2))]
        self.convolutions = nn.ModuleList(nn.Conv2d(*shape) for shape in shapes)
        self.norms = nn.ModuleList(nn.BatchNorm2d(shape[1]) for shape in shapes)
        self.dense = nn.ModuleList([nn.Linear(2 * 32 + 48 + 4 * 64, 48), nn.Linear(48, 1)])

    def forward(self, inputs):
        maps = [inputs.permute(0, 3, 1, 2)]
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            maps.append(norm(convolution(maps[-1])).relu())
        fine, coarse, whole = (each.flatten(2).mT for each in maps[1:])
        pooled = torch.cat([fine.mean(1), fine.amax(1), coarse.amax(1), whole.flatten(1)], 1)
        return self.dense[1](self.dense[0](nn.functional.dropout(pooled, 0.15, self.training)).relu()).ravel()

    def arrays(self):
        """Each layer as a matrix, with its normalisation folded in."""
        fused = map(nn.utils.fuse_conv_bn_eval, self.convolutions, self.norms)
        layers = [(each.weight.permute(0, 2, 3, 1).flatten(1), each.bias) for each in fused]
        layers += [(each.weight, each.bias) for each in self.dense]
        return {
            f"{name}{number}": np.ascontiguousarray(values.detach().numpy().T)
            for number, layer in enumerate(layers)
            for name, values in zip(("weight", "bias"), layer, strict=True)
        }


def make_pools(frames, labels, fonts):
    """Two of footage and two of graphics, each with its share of a batch."""
    artist = Artist(frames[~labels], fonts, rng)
    cards = [artist.card() for _ in range(CARDS)]
    lookalikes = [artist.lookalike() for _ in range(CARDS // 2)]
    pools = [(frames[~labels], 4, 62), (lookalikes, 2, 16), (frames[labels], 20, 14), (cards, 2, 36)]
    return [(np.array([varied(each) for each in pool for _ in range(n)]), share) for pool, n, share in pools]


def fit(pools):
    torch.manual_seed(0)
    targets = (torch.arange(128) >= pools[0][1] + pools[1][1]).float()
    network = Network()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.008, total_steps=STEPS)
    for _ in range(STEPS):
        batch = np.concatenate([pool[rng.integers(len(pool), size=share)] for pool, share in pools])
        loss = nn.functional.binary_cross_entropy_with_logits(network(torch.tensor(patches(batch))), targets)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return network.eval()


if __name__ == "__main__":
    torch.set_num_threads(1)
    sets, clips, font_folder = map(Path, sys.argv[1:])
    (edited, is_graphic), unedited = labelled_frames(sets), footage_frames(clips)
    font_files = sorted(map(str, font_folder.rglob("*.[ot]t[cf]")))
    data = np.concatenate([edited, unedited]), np.pad(is_graphic, (0, len(unedited)))
    np.savez(WEIGHTS, **fit(make_pools(*data, font_files)).arrays())
