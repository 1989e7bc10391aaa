"""The default detector: a small network that is convolutional in time, run by onnxruntime."""
