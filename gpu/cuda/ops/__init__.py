"""The work that goes on a stream. Start at steps.py, which turns a layer into steps; layer_plan.py runs them.

A convolution is cuDNN's (cudnn_conv.py) or our own (mma_conv.py). pre_post.py comes before and after the network.
"""
