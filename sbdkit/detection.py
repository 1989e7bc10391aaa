"""`sbdkit.detection.batch.detect_videos`, the name under which release 0.1.0 documents that function."""

import sys

from sbdkit.jobs import detecting as batch

sys.modules[f"{__name__}.batch"] = batch
