"""The Lu-style baseline: colour histograms of candidate pieces, and no motion analysis."""
