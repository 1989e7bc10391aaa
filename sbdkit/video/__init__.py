"""Decoding and encoding, all through PyAV."""
