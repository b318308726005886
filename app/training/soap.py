"""The SOAP optimiser: Adam, run in the eigenbasis of each matrix's gradient covariances."""

from typing import Any

import torch

_MOMENTUM, _SQUARES_DECAY, _COVARIANCE_DECAY = 0.95, 0.99, 0.99
_REFRESH_STEPS, _COVARIANCE_STEPS, _EARLY_STEPS = 120, 4, 240

State = dict[str, Any]


def new_state(matrix: Any) -> State:
    return {
        "momentum": torch.zeros_like(matrix),
        "squares": torch.zeros_like(matrix),
        "covariances": [torch.zeros(size, size) for size in matrix.shape],
        "bases": [torch.eye(size) for size in matrix.shape],
    }


def _refresh_bases(state: State, is_first: bool) -> None:
    """One round of power iteration follows the slowly turning eigenvectors."""
    left, right = state["bases"]
    momentum = left @ state["momentum"] @ right.T
    for axis, covariance in enumerate(state["covariances"]):
        covariance = covariance / (covariance.trace() + 1e-30) + 1e-8 * torch.eye(len(covariance))
        if is_first:
            state["bases"][axis] = torch.linalg.eigh(covariance.double())[1].flip(1).float()
            continue
        product = covariance @ state["bases"][axis]
        order = (state["bases"][axis] * product).sum(0).argsort(descending=True)
        state["squares"] = state["squares"].index_select(axis, order)
        state["bases"][axis] = torch.linalg.qr(product[:, order])[0]
    left, right = state["bases"]
    state["momentum"] = left.T @ momentum @ right


def direction(state: State, gradient: Any, step: int, dtype: Any) -> Any:
    """What to subtract from the matrix, times the learning rate. Steps count from 0. `dtype` is for the rotations."""
    is_early = step < _EARLY_STEPS
    if is_early or step % _COVARIANCE_STEPS == 0:
        for covariance, side in zip(state["covariances"], (gradient, gradient.T), strict=True):
            covariance.addmm_(side, side.T, beta=_COVARIANCE_DECAY, alpha=1 - _COVARIANCE_DECAY)
    if step % (20 if is_early else _REFRESH_STEPS) == 0:
        _refresh_bases(state, step == 0)
    left, right = (basis.to(dtype) for basis in state["bases"])
    turned = (left.T @ gradient.to(dtype) @ right).float()
    state["momentum"].lerp_(turned, 1 - _MOMENTUM)
    state["squares"].lerp_(turned * turned, 1 - _SQUARES_DECAY)
    unbiasing = (1 - _SQUARES_DECAY ** (step + 1)) ** 0.5 / (1 - _MOMENTUM ** (step + 1))
    scaled = state["momentum"] / (state["squares"].sqrt() + 1e-10) * unbiasing
    return (left @ scaled.to(dtype) @ right.T).float()
