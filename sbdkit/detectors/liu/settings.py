"""The constants of the Liu-style detector. The defaults are where tuning starts."""

from typing import Annotated

from pydantic import Field, PositiveFloat
from pydantic.dataclasses import dataclass

from sbdkit.core.checking import STRICT


@dataclass(frozen=True, config=STRICT)
class LiuSettings:
    # Proposals are generous, since the SVMs can only turn them down.
    cut_ratio: PositiveFloat = 1.5  # the error over its running mean
    fade_floor: PositiveFloat = 0.45  # the luma deviation at a fade's bottom, over that at its top
    dissolve_bowl: float = 0.5  # the depth of the variance's bowl, over that of a true blend
    least_change: PositiveFloat = 6.0  # between the ends of a dissolve or wipe, in grey levels a pixel

    cut_bias: float = 0.0  # added to the SVM's decision
    fade_bias: float = 0.0
    dissolve_bias: float = 0.0
    wipe_bias: float = 0.0
    wipe_misfit: PositiveFloat = 0.3  # the worst fit to an X that is accepted
    join_gap: Annotated[int, Field(ge=0, le=50)] = 1  # detections this close are one transition
