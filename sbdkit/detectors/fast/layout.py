"""What the torch network and its torch-free users agree on."""

from dataclasses import dataclass

from sbdkit.core.transitions import Kind
from sbdkit.video.frames import Size

FRAME_SIZE = Size(48, 32)
ENCODER_FILE = "encoder.onnx"
HEAD_FILE = "head.onnx"

LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 36)
MAX_BLOCKS = 32
MAX_WIDTH = 8
MAX_REACH = 120  # frames; with its margin, a reach must fit in one of the encoder's blocks

# The outputs at a frame describe the gap between it and the next.
CUT = 0  # the gap is a cut
GRADUAL = 1  # the gap is part of a gradual
CENTRE = 2  # the gap is near the middle of a gradual
KIND_OUTPUTS = slice(3, 7)
KINDS = (Kind.DISSOLVE, Kind.FADE, Kind.WIPE, Kind.OTHER)
OUTPUTS = KIND_OUTPUTS.stop


@dataclass(frozen=True, slots=True)
class Architecture:
    """Stored in `model.json`. The defaults describe a model that states none."""

    flow: bool = False  # motion compensation
    # One residual block for each dilation in time. The encoder's first works on finer maps than the rest.
    encoder_dilations: tuple[int, ...] = (1, 2, 4)
    head_dilations: tuple[int, ...] = (1, 2, 4, 8, 16, 3, 1)
    width: float = 1  # multiplies the channels of the convolutions

    def __post_init__(self) -> None:
        if not 0.5 <= self.width <= MAX_WIDTH:
            raise ValueError(f"give a width from 0.5 to {MAX_WIDTH}")
        for dilations in self.encoder_dilations, self.head_dilations:
            if not 1 <= len(dilations) <= MAX_BLOCKS or min(dilations) < 1 or sum(dilations) > MAX_REACH:
                raise ValueError(
                    f"give 1 to {MAX_BLOCKS} dilations, from 1 up and with a sum of at most {MAX_REACH}"
                )

    def channels(self, at_width_one: int) -> int:
        return round(at_width_one * self.width)

    @property
    def encoder_reach(self) -> int:
        """How many frames on each side an output depends on: blocks need margins this wide."""
        return 1 + self.flow + sum(self.encoder_dilations)

    @property
    def head_reach(self) -> int:
        return max(LAGS) + sum(self.head_dilations)

    def extends(self, other: "Architecture") -> bool:
        """Whether it has all of the other's layers, in the same places."""
        return (
            self.flow >= other.flow
            and self.width == other.width
            and self.encoder_dilations[: len(other.encoder_dilations)] == other.encoder_dilations
            and self.head_dilations[: len(other.head_dilations)] == other.head_dilations
        )
