"""A fused convolution as a cuDNN graph, and the plans that cuDNN's engines offer for it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum

from ..runtime import cudnn
from ..runtime.api import CudaError, OutOfMemoryError
from ..runtime.cudnn import Descriptor, Handle, Kind

WORKSPACE_BYTES = 64 << 20
# One engine can fill the head of the list with its settings; past this many, the other engines get a turn.
_SETTINGS_PER_ENGINE = 3
_MAX_KNOBS = 64
_MAX_NOTES = 32


class Operand(IntEnum):
    """The tensors' unique ids."""

    INPUT = 1
    WEIGHT = 2
    BIAS = 3
    ADDED = 4
    OUTPUT = 5


@dataclass(frozen=True)
class Convolution:
    """On packed NHWC half. `height` and `width` are the input's.

    Plain: 3x3, then an added tensor if `adds`, a bias and a ReLU. Transposed: 4x4 with stride 2, and nothing after it.
    """

    height: int
    width: int
    in_channels: int
    out_channels: int
    transposed: bool = False
    adds: bool = False

    @property
    def multiply_adds(self) -> int:
        return self.height * self.width * self.in_channels * self.out_channels * (16 if self.transposed else 9)


def _tensor(uid: int, count: int, height: int, width: int, channels: int) -> Descriptor:
    is_virtual = uid > max(Operand)
    return Descriptor(
        Kind.TENSOR,
        TENSOR_DATA_TYPE=cudnn.DATA_FLOAT if is_virtual else cudnn.DATA_HALF,
        TENSOR_DIMENSIONS=[count, channels, height, width],
        TENSOR_STRIDES=[height * width * channels, 1, width * channels, channels],
        TENSOR_UNIQUE_ID=uid,
        TENSOR_BYTE_ALIGNMENT=16,
        TENSOR_IS_VIRTUAL=is_virtual,
    )


def _geometry(stride: int) -> Descriptor:
    return Descriptor(
        Kind.CONVOLUTION,
        CONVOLUTION_COMP_TYPE=cudnn.DATA_FLOAT,
        CONVOLUTION_CONV_MODE=cudnn.CROSS_CORRELATION,
        CONVOLUTION_SPATIAL_DIMS=2,
        CONVOLUTION_PRE_PADDINGS=[1, 1],
        CONVOLUTION_POST_PADDINGS=[1, 1],
        CONVOLUTION_DILATIONS=[1, 1],
        CONVOLUTION_FILTER_STRIDES=[stride, stride],
    )


def _pointwise(mode: int, source: Descriptor, target: Descriptor, other: Descriptor | None = None) -> Descriptor:
    function = Descriptor(Kind.POINTWISE, POINTWISE_MODE=mode, POINTWISE_MATH_PREC=cudnn.DATA_FLOAT)
    return Descriptor(
        Kind.OPERATION_POINTWISE,
        OPERATION_POINTWISE_PW_DESCRIPTOR=function,
        OPERATION_POINTWISE_XDESC=source,
        OPERATION_POINTWISE_YDESC=target,
        **({"OPERATION_POINTWISE_BDESC": other} if other else {}),
    )


def _operations(convolution: Convolution) -> list[Descriptor]:
    """They sum in float: cuDNN has no engine that sums in half and also adds the bias."""
    height, width = convolution.height, convolution.width
    inputs, outputs = convolution.in_channels, convolution.out_channels
    source = _tensor(Operand.INPUT, 1, height, width, inputs)
    if convolution.transposed:
        # cuDNN knows it as the data gradient of a strided convolution from our output to our input.
        gradient = Descriptor(
            Kind.OPERATION_CONVOLUTION_BACKWARD_DATA,
            OPERATION_CONVOLUTION_BWD_DATA_DY=source,
            OPERATION_CONVOLUTION_BWD_DATA_W=_tensor(Operand.WEIGHT, inputs, 4, 4, outputs),
            OPERATION_CONVOLUTION_BWD_DATA_DX=_tensor(Operand.OUTPUT, 1, 2 * height, 2 * width, outputs),
            OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC=_geometry(2),
            OPERATION_CONVOLUTION_BWD_DATA_ALPHA=1.0,
            OPERATION_CONVOLUTION_BWD_DATA_BETA=0.0,
        )
        return [gradient]

    def result(uid: int) -> Descriptor:
        return _tensor(uid, 1, height, width, outputs)

    terms = [result(Operand.ADDED)] if convolution.adds else []
    terms.append(_tensor(Operand.BIAS, 1, 1, 1, outputs))
    sums = [_tensor(max(Operand) + 1 + index, 1, height, width, outputs) for index in range(len(terms) + 1)]
    forward = Descriptor(
        Kind.OPERATION_CONVOLUTION_FORWARD,
        OPERATION_CONVOLUTION_FORWARD_X=source,
        OPERATION_CONVOLUTION_FORWARD_W=_tensor(Operand.WEIGHT, outputs, 3, 3, inputs),
        OPERATION_CONVOLUTION_FORWARD_Y=sums[0],
        OPERATION_CONVOLUTION_FORWARD_CONV_DESC=_geometry(1),
        OPERATION_CONVOLUTION_FORWARD_ALPHA=1.0,
        OPERATION_CONVOLUTION_FORWARD_BETA=0.0,
    )
    additions = [_pointwise(cudnn.POINTWISE_ADD, sums[at], sums[at + 1], term) for at, term in enumerate(terms)]
    return [forward, *additions, _pointwise(cudnn.POINTWISE_RELU_FWD, sums[-1], result(Operand.OUTPUT))]


class _Config:
    """An engine with its settings."""

    def __init__(self, descriptor: Descriptor, is_suggested: bool) -> None:
        self.descriptor, self.is_suggested = descriptor, is_suggested
        (engine,) = descriptor.children("ENGINECFG_ENGINE", Kind.ENGINE)
        (self.engine_index,) = engine.integers("ENGINE_GLOBAL_INDEX")
        notes = engine.integers("ENGINE_NUMERICAL_NOTE", _MAX_NOTES)
        self.on_tensor_cores = cudnn.NUMERICAL_NOTE_TENSOR_CORE in notes
        self.rounds_sums = cudnn.NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION in notes

    @property
    def label(self) -> str:
        knobs = self.descriptor.children("ENGINECFG_KNOB_CHOICES", Kind.KNOB_CHOICE, _MAX_KNOBS)
        settings = [(*k.integers("KNOB_CHOICE_KNOB_TYPE"), *k.integers("KNOB_CHOICE_KNOB_VALUE")) for k in knobs]
        return "_".join([f"eng{self.engine_index}", *(f"k{knob}={value}" for knob, value in sorted(settings))])


class CudnnPlan:
    def __init__(self, handle: Handle, config: _Config) -> None:
        self.label, self.on_tensor_cores = config.label, config.on_tensor_cores
        self.is_suggested = config.is_suggested
        self.descriptor = Descriptor(
            Kind.EXECUTION_PLAN, EXECUTION_PLAN_HANDLE=handle, EXECUTION_PLAN_ENGINE_CONFIG=config.descriptor
        )
        (self.workspace_bytes,) = self.descriptor.integers("EXECUTION_PLAN_WORKSPACE_SIZE")

    def execute(self, handle: Handle, operands: Descriptor) -> None:
        cudnn.call("cudnnBackendExecute", handle.pointer, self.descriptor.pointer, operands.pointer)


def pack_operands(addresses: Mapping[Operand, int], workspace: int) -> Descriptor:
    return Descriptor(
        Kind.VARIANT_PACK,
        VARIANT_PACK_UNIQUE_IDS=list(addresses),
        VARIANT_PACK_DATA_POINTERS=list(addresses.values()),
        VARIANT_PACK_WORKSPACE=workspace,
    )


def _offered(handle: Handle, convolution: Convolution, mode: int) -> list[_Config]:
    """Tensor cores first, and otherwise in cuDNN's order."""
    graph = Descriptor(Kind.OPERATIONGRAPH, OPERATIONGRAPH_OPS=_operations(convolution), OPERATIONGRAPH_HANDLE=handle)
    heuristics = Descriptor(Kind.ENGINEHEUR, ENGINEHEUR_OPERATION_GRAPH=graph, ENGINEHEUR_MODE=mode)
    results = heuristics.children("ENGINEHEUR_RESULTS", Kind.ENGINECFG, heuristics.count("ENGINEHEUR_RESULTS"))
    seen: Counter[int] = Counter()
    ranked = []
    for result in results:
        config = _Config(result, is_suggested=mode == cudnn.HEUR_MODE_A)
        seen[config.engine_index] += 1
        ranked.append(((not config.on_tensor_cores, seen[config.engine_index] > _SETTINGS_PER_ENGINE), config))
    return [config for _, config in sorted(ranked, key=lambda entry: entry[0]) if not config.rounds_sums]


class CudnnCandidates:
    """The plans for a convolution that fit the workspace, best guess first. Each is built only when asked for."""

    def __init__(self, handle: Handle, convolution: Convolution) -> None:
        self._handle = handle
        self._convolution = convolution
        self._configs: list[_Config] = []
        self._modes_left = [cudnn.HEUR_MODE_A, cudnn.HEUR_MODE_FALLBACK]
        self._tried = 0
        self._plans: list[CudnnPlan] = []
        self.last_refusal = "cuDNN offers no engine"

    def _walk(self, start: int) -> Iterator[_Config]:
        while start < len(self._configs) or self._modes_left:
            if start < len(self._configs):
                yield self._configs[start]
                start += 1
                continue
            try:
                self._configs += _offered(self._handle, self._convolution, self._modes_left.pop(0))
            except CudaError as error:
                self.last_refusal = str(error)

    def _build(self, config: _Config) -> CudnnPlan | None:
        try:
            plan = CudnnPlan(self._handle, config)
        except OutOfMemoryError:
            raise
        except CudaError as error:
            self.last_refusal = str(error)
            return None
        if plan.workspace_bytes > WORKSPACE_BYTES:
            self.last_refusal = f"{plan.label} needs a workspace of {plan.workspace_bytes >> 20} MiB"
            return None
        return plan

    def at(self, rank: int) -> CudnnPlan | None:
        configs = self._walk(self._tried)
        while len(self._plans) <= rank and (config := next(configs, None)):
            self._tried += 1
            if (plan := self._build(config)) and all(plan.label != known.label for known in self._plans):
                self._plans.append(plan)
        return self._plans[rank] if rank < len(self._plans) else None

    def worth_timing(self, rank: int) -> CudnnPlan | None:
        """Not cuDNN's last resorts, some of which would hold the GPU for many frames."""
        plan = self.at(rank)
        return plan if plan and plan.is_suggested else None

    def labelled(self, label: str) -> CudnnPlan | None:
        for config in self._walk(0):
            if label.split("_")[0] == f"eng{config.engine_index}" and config.label == label:
                return self._build(config)
        return None
