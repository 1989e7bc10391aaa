"""What the torch network and its torch-free users agree on."""

from sbdkit.core.transitions import Kind
from sbdkit.video.frames import Size

FRAME_SIZE = Size(48, 32)
ENCODER_FILE = "encoder.onnx"
HEAD_FILE = "head.onnx"

ENCODER_DILATIONS = (1, 2, 4)
LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 36)
HEAD_DILATIONS = (1, 2, 4, 8, 16, 3, 1)

# How many frames on each side an output depends on: chunks need margins this wide.
ENCODER_REACH = 1 + sum(ENCODER_DILATIONS)
HEAD_REACH = max(LAGS) + sum(HEAD_DILATIONS)

# The outputs at a frame describe the gap between it and the next.
CUT = 0  # the gap is a cut
GRADUAL = 1  # the gap is part of a gradual
CENTRE = 2  # the gap is near the middle of a gradual
KIND_OUTPUTS = slice(3, 7)
KINDS = (Kind.DISSOLVE, Kind.FADE, Kind.WIPE, Kind.OTHER)
OUTPUTS = KIND_OUTPUTS.stop
