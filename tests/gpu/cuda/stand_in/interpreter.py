"""Runs the graph that cuDNN reports for a plan, taking each dimension, stride and padding from that report."""

import itertools

import numpy as np


def _taps(node, weight, small_size):
    """For each tap of the filter: its weights, and where in the padded large image the small one's pixels fall."""
    assert (node["mathPrec"], node["alpha"], node["beta"], node["dilation"]) == ("CUDNN_DATA_FLOAT", 1, 0, [1, 1])
    if node["mode"] != "CUDNN_CROSS_CORRELATION":
        weight = weight[:, ::-1, ::-1]
    for tap in itertools.product(*map(range, weight.shape[1:3])):
        axes = zip(tap, small_size, node["stride"], strict=True)
        yield (
            weight[:, tap[0], tap[1]].copy(),
            tuple(slice(at, at + (size - 1) * step + 1, step) for at, size, step in axes),
        )


def _padding(node):
    return [*zip(node.get("pad_lower", node.get("pad")), node.get("pad_upper", node.get("pad")), strict=True), (0, 0)]


def _forward(node, source, weight, shape):
    padded, result = np.pad(source[0], _padding(node)), np.zeros(shape, np.float32)
    for matrix, window in _taps(node, weight, shape[1:3]):
        result += (padded[window].reshape(-1, source.shape[3]) @ matrix.T).reshape(shape)
    return result


def _backward_data(node, gradient, weight, shape):
    padding = _padding(node)
    padded = np.pad(np.zeros(shape[1:], np.float32), padding)
    for matrix, window in _taps(node, weight, gradient.shape[1:3]):
        padded[window] += (gradient.reshape(-1, gradient.shape[3]) @ matrix).reshape(*gradient.shape[1:3], -1)
    return padded[None, padding[0][0] :, padding[1][0] :][:, : shape[1], : shape[2]]


def interpret(graph, addresses, machine, spoil=False):
    """All arrays here are in NHWC order, whatever their strides."""
    described = {tensor["name"]: tensor for tensor in graph["tensors"]}
    stored, values = {}, {}

    def in_our_order(sizes):
        return [sizes[axis] for axis in (0, 2, 3, 1)]

    for name, tensor in described.items():
        if not tensor["isVirtual"]:
            assert tensor["dataType"] == "CUDNN_DATA_HALF" and addresses[int(name)] % tensor["ptrAlignment"] == 0
            shape, strides = in_our_order(tensor["dim"]), [2 * stride for stride in in_our_order(tensor["stride"])]
            size_bytes = 2 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
            stored[name] = np.ndarray(shape, np.float16, machine.view(addresses[int(name)], size_bytes), 0, strides)
    assert sorted(map(int, stored)) == sorted(addresses), "the variant pack does not match the graph"

    def read(name):
        return stored[name].astype(np.float32) if name in stored else values[name]

    for node in graph["nodes"]:
        target = node.get("Y") or node["dX"]
        shape = in_our_order(described[target]["dim"])
        with np.errstate(all="ignore"):  # a timed run reads whatever the memory holds
            if "CONVOLUTION_FORWARD" in node["operation"]:
                result = _forward(node, read(node["X"]), read(node["W"]), shape)
            elif "BACKWARD_DATA" in node["operation"]:
                result = _backward_data(node, read(node["dY"]), read(node["W"]), shape)
            elif node["pointwiseMode"] == "CUDNN_POINTWISE_ADD":
                result = read(node["X"]) + read(node["B"])
            else:
                assert node["pointwiseMode"] == "CUDNN_POINTWISE_RELU_FWD"
                result = np.maximum(read(node["X"]), 0)
            if target not in stored:
                values[target] = result
                continue
            others = [array for name, array in stored.items() if name != target]
            assert not any(np.may_share_memory(stored[target], other) for other in others), "the output is an input"
            if spoil:
                result[0, shape[1] * 2 // 3, shape[2] * 2 // 3] += 1000  # one pixel is enough
            stored[target][...] = result
