"""The Liu-style baseline: separate cut, fade, dissolve and wipe detectors over motion-compensated errors."""
