"""C3D_sbd: five 3-D convolutions and three dense layers."""

from collections import OrderedDict

from torch import Tensor, nn

from sbdkit.detectors.deepsbd.settings import WINDOW_FRAMES, NetworkSettings

CONVOLUTION_CHANNELS = (96, 256, 384, 384, 256)
DENSE_UNITS = 2048
HALVE_SIDES = (1, 2, 2)
MID_GREY = 128.0
NOISE_FLOOR = 4.0  # in grey levels: a still, noisy window is not stretched into a busy one


class C3dSbd(nn.Module):
    """Takes windows of shape (windows, 16, side, side, RGB), with values from 0 to 255."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.settings = settings
        self.convolutions = _convolutions(settings)
        self.pool5 = _pool()
        units = _scaled(DENSE_UNITS, settings.width)
        self.fc6 = nn.Linear(_pool5_size(settings), units)
        self.fc7 = nn.Linear(units, units)
        self.fc8 = nn.Linear(units, settings.classes)
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, windows: Tensor) -> Tensor:
        return self.fc8_from(self.fc6_from(windows))

    def conv5_from(self, windows: Tensor) -> Tensor:
        """Responses of shape (windows, filters, time, height, width)."""
        # The permutation leaves the channels last in memory, which is the fast layout on CPUs and GPUs.
        return self.convolutions(self._centred(windows.float()).permute(0, 4, 1, 2, 3))

    def fc6_from(self, windows: Tensor) -> Tensor:
        return self.fc6(self.pool5(self.conv5_from(windows)).flatten(1)).relu()

    def fc8_from(self, fc6: Tensor) -> Tensor:
        return self.fc8(self.dropout(self.fc7(self.dropout(fc6)).relu()))

    def _centred(self, windows: Tensor) -> Tensor:
        if self.settings.centring == "grey":
            return windows - MID_GREY
        changes = windows - windows.mean(dim=1, keepdim=True)
        return changes / (changes.abs().mean(dim=(1, 2, 3, 4), keepdim=True) + NOISE_FLOOR)


def _scaled(size: int, width: float) -> int:
    return max(round(size * width), 8)


def _pool() -> nn.MaxPool3d:
    return nn.MaxPool3d(3, HALVE_SIDES, ceil_mode=True)


def _pool5_size(settings: NetworkSettings) -> int:
    side = (settings.side - 1) // 2  # conv1
    side = (side // 2 + 2) // 2 // 2  # pool1, conv2's padding, pool2, pool5
    return _scaled(CONVOLUTION_CHANNELS[-1], settings.width) * (WINDOW_FRAMES - 8) * side * side


def _convolutions(settings: NetworkSettings) -> nn.Sequential:
    one, two, three, four, five = (_scaled(channels, settings.width) for channels in CONVOLUTION_CHANNELS)
    return nn.Sequential(
        OrderedDict(
            conv1=nn.Conv3d(3, one, 3, stride=HALVE_SIDES),
            **_normalise_and_pool(1, one, settings),
            conv2=nn.Conv3d(one, two, 3, padding=(1, 2, 2)),
            **_normalise_and_pool(2, two, settings),
            conv3=nn.Conv3d(two, three, 3, padding=1),
            relu3=nn.ReLU(inplace=True),
            conv4=nn.Conv3d(three, four, 3, padding=1),
            relu4=nn.ReLU(inplace=True),
            conv5=nn.Conv3d(four, five, 3, padding=1),
            relu5=nn.ReLU(inplace=True),
        )
    )


def _normalise_and_pool(stage: int, channels: int, settings: NetworkSettings) -> dict[str, nn.Module]:
    relu = nn.ReLU(inplace=True)
    if settings.normalisation == "lrn":
        layers = {"relu": relu, "norm": nn.LocalResponseNorm(5, alpha=1e-4, beta=0.75), "pool": _pool()}
    else:
        # A positive gain and a ReLU both commute with a maximum, so they can run on the smaller map.
        layers = {"pool": _pool(), "norm": nn.BatchNorm3d(channels), "relu": relu}
    return {f"{name}{stage}": layer for name, layer in layers.items()}
