import os
import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from torch.utils.data import DataLoader

from sbdkit import Dataset, InputError, Video
from sbdkit.synth import Label, SegmentDataset, Wipes, plan_segments
from sbdkit.synth.footage import FootageCache
from sbdkit.synth.mattes import MATTES
from sbdkit.synth.renderer import Renderer
from sbdkit.synth.segments.rows import frame_rows
from sbdkit.video import Size, read_frames, write_video

SIZE = Size(32, 24)


@pytest.fixture(scope="module")
def noise(tmp_path_factory):
    """Clips that differ at nearly every pixel, and their frames as the decoder gives them."""
    paths = [tmp_path_factory.mktemp("noise") / "clip.mp4" for _ in range(4)]
    for seed, path in enumerate(paths):
        write_video(path, np.random.default_rng(seed).integers(256, size=(300, 24, 32, 3), dtype=np.uint8))
    videos = tuple(Video(str(index), path=path, frames=300) for index, path in enumerate(paths))
    return Dataset("noise", videos), [read_frames(path, SIZE).astype(float) for path in paths]


def rendered(noise, *arguments, **options):
    source, pixels = noise
    plan = plan_segments(source, *arguments, size=SIZE, **options)
    for row, (frames, label) in zip(plan.rows, SegmentDataset(plan), strict=True):
        assert label == row["label"]
        old = pixels[row["old_clip"]][row["old_frame"] :][:16]
        new = old if label == Label.NONE else pixels[row["new_clip"]][row["new_frame"] :][:16]
        yield row, frames.numpy(), old, new


def test_pixels_follow_the_papers_equation(noise):
    for row, frames, old, new in rendered(noise, "ucf101-sbd", 80, wipes=Wipes(softness=0.1)):
        alpha = row["alpha"][:, None, None].astype(float)
        if row["label"] == Label.WIPE:
            arrival = MATTES[row["matte"]].draw(SIZE)
            arrival = 1 - arrival if row["reverse"] else arrival
            alpha = 1 - np.clip(((1 - alpha) * 1.1 - arrival) / 0.1, 0, 1)
        assert abs(frames - (alpha[..., None] * old + (1 - alpha[..., None]) * new)).max() <= 0.501


def test_every_matte_blends_exactly_the_labelled_frames_and_never_goes_back(noise):
    seen = set()
    for row, frames, old, new in rendered(noise, "wipes", 196, test_share=0, wipes=Wipes(softness=0)):
        is_old, is_new = (frames == old).all(axis=3), (frames == new).all(axis=3)
        assert (is_old.all(axis=(1, 2)) == (np.arange(16) <= row["pre_frame"])).all()
        assert (is_new.all(axis=(1, 2)) == (np.arange(16) >= row["post_frame"])).all()
        was_new = np.logical_or.accumulate(is_new & ~is_old)
        assert is_new[was_new].all()
        seen.add(row["matte"])
    assert len(seen) == 196


def test_a_border_is_white_and_shows_only_during_the_wipe(noise):
    for row, frames, _, _ in rendered(noise, "wipes", 5, wipes=Wipes(softness=0, border=0.4)):
        white = (frames == 255).all(axis=3).mean(axis=(1, 2)) > 0.1
        assert white.any()
        assert (
            row["pre_frame"] < np.flatnonzero(white).min() <= np.flatnonzero(white).max() < row["post_frame"]
        )


def test_plain_rows_match_the_general_path_in_any_batch(noise):
    plan = plan_segments(noise[0], "ucf101-sbd", 12, size=SIZE)
    renderer, rows = Renderer(FootageCache(plan.paths, SIZE), SIZE), frame_rows(plan.rows)
    plain = renderer.render(rows).numpy()
    rows["grain_seed"][::2] = 1  # draws nothing, but is no longer plain
    mixed = renderer.render(rows).numpy()
    assert (mixed[1::2] == plain[1::2]).all()
    assert abs(mixed.astype(int) - plain).max() <= 1


def test_the_dataset_serves_a_loader_at_any_size_and_survives_pickling(noise):
    plan = plan_segments(noise[0], "ucf101-sbd", 40)
    dataset = SegmentDataset(plan, "test", size=(20, 18))
    frames, labels = next(iter(DataLoader(dataset, batch_size=8)))
    assert (len(dataset), frames.shape, sorted(labels.tolist())) == (
        8,
        (8, 16, 18, 20, 3),
        [0, 0, 1, 1, 2, 2, 3, 3],
    )
    assert (pickle.loads(pickle.dumps(dataset))[7][0] == frames[7]).all()


def test_the_sampler_finishes_one_pool_before_the_next(noise):
    plan = plan_segments(noise[0], "sharp", 30)
    plan = replace(plan, rows=plan.rows.copy())
    plan.rows["pool"] = np.arange(30) // 10
    sampler = SegmentDataset(plan).sampler()
    first, second = list(sampler), list(sampler)
    assert sorted(first) == list(range(30))
    assert first != second
    assert np.count_nonzero(np.diff(plan.rows["pool"][first])) == 2


def test_the_cache_stores_just_what_is_prefetched_and_still_serves_the_rest(noise, tmp_path):
    source, pixels = noise
    cache = FootageCache([video.path for video in source.videos], SIZE, tmp_path)
    cache.prefetch(1, np.array([3, 290]))
    cache.prefetch(1, np.array([7, 3]))
    for frames in ([290, 7, 3, 3], [5, 299]):
        assert cache.stored_bytes() < 4 * cache.frame_bytes
        assert (cache.read(1, np.array(frames)) == pixels[1][frames]).all()
    with pytest.raises(InputError, match="has no frame 300"):
        cache.prefetch(1, np.array([299, 300]))


def test_filling_the_cache_never_holds_a_whole_chunk(noise, tmp_path):
    # pathlib interns each new name, and once in a long while that makes Python allocate its table of them
    # anew: megabytes, in a process that has imported torch. It cannot happen in both tries.
    peaks = []
    for folder in ("first", "second"):
        cache = FootageCache([noise[0].videos[0].path], Size(128, 96), tmp_path / folder, limit_bytes=10**9)
        tracemalloc.start()
        try:
            decoded = cache.read(0, np.array([9, 5, 9]))
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert min(peaks) < 100 * cache.frame_bytes < cache.stored_bytes()
    assert (decoded == cache.read(0, np.array([9, 5, 9]))).all()
    with pytest.raises(InputError, match="has no frame 300"):
        cache.read(0, np.array([299, 300]))


def test_a_half_written_chunk_is_evicted_only_once_abandoned(noise, tmp_path):
    abandoned, growing = tmp_path / ".partial-a.rgb", tmp_path / ".partial-b.rgb"
    for file in (abandoned, growing):
        file.write_bytes(bytes(10_000))
    os.utime(abandoned, (0, 0))
    FootageCache([noise[0].videos[0].path], SIZE, tmp_path, limit_bytes=5000).prefetch(0, np.arange(1))
    assert (abandoned.exists(), growing.exists()) == (False, True)


def test_a_chunk_that_was_cut_short_is_decoded_again(noise, tmp_path):
    cache = FootageCache([noise[0].videos[0].path], SIZE, tmp_path)
    cache.prefetch(0, np.arange(4))
    (chunk,) = tmp_path.glob("*.rgb")
    chunk.write_bytes(chunk.read_bytes()[: -cache.frame_bytes])
    assert (cache.read(0, np.arange(4)) == noise[1][0][:4]).all()
