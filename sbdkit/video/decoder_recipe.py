"""More decoders for a stream, beside the one that its container opened."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import av
from av.video.codeccontext import VideoCodecContext

from sbdkit.video.container import DECODER_LIMITS

_COPIED_SETTINGS = ("extradata", "width", "height", "reorder_depth", "color_range", "colorspace")


class DecoderRecipe(NamedTuple):
    name: str
    settings: Mapping[str, Any]
    options: Mapping[str, str] = DECODER_LIMITS
    threads: int = 1

    @classmethod
    def like(cls, codec: VideoCodecContext) -> Self:
        return cls(codec.name, {name: getattr(codec, name) for name in _COPIED_SETTINGS})

    def with_options(self, **options: str) -> Self:
        return self._replace(options={**self.options, **options})

    def make(self) -> VideoCodecContext:
        codec = av.CodecContext.create(self.name, "r")
        assert isinstance(codec, VideoCodecContext)
        for name, value in self.settings.items():
            setattr(codec, name, value)
        codec.options = dict(self.options)
        codec.thread_count, codec.thread_type = self.threads, "AUTO"
        return codec
