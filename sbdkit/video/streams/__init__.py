"""Shortcuts for which FFmpeg's decoders have no option, taken in the compressed stream itself."""
