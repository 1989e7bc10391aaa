"""DeepSBD (Hassanien et al., 2017): a 3-D convolutional network that labels windows of 16 frames."""
