"""The engines that run through ncnn: on any GPU, or on a CPU that has no C kernel. Start at engine.py."""
