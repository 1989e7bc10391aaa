"""A video file for each shot."""
