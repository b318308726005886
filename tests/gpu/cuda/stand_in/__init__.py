"""A card made of host memory. Only the driver's edge is replaced: the real cuDNN still plans every convolution."""
