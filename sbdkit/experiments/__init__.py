"""The DeepSBD paper's experiments, and the tuning of its baselines."""
