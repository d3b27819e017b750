"""Assemble the ONNX graph of a MobileNetV3 or a ResNet-18 from timm's tensors, without PyTorch."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from bayes_color.appearance.backbone import INPUT, OUTPUTS
from bayes_color.errors import InputError

Tensors = Mapping[str, np.ndarray]

_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406]).reshape(1, 3, 1, 1)
_IMAGENET_STD = np.array([0.229, 0.224, 0.225]).reshape(1, 3, 1, 1)
_BATCH_NORM_EPSILON = 1e-5
# Fixed, since `onnx` defaults to its newest, which the robot's ONNX Runtime may not know.
_IR_VERSION, _OPSET = 7, 13


class _Builder:
    """Collects nodes and constants. Each method returns the name of the value that it made."""

    def __init__(self, tensors: Tensors) -> None:
        self.tensors = tensors
        self.nodes: list = []
        self.constants: list = []

    def node(self, operator: str, *inputs: str, **attributes: object) -> str:
        output = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))  # type: ignore[arg-type]
        return output

    def constant(self, values: np.ndarray) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(values.astype(np.float32), name))
        return name

    def conv(
        self, x: str, layer: str, norm: str | None = None, stride: int = 1, depthwise: bool = False
    ) -> str:
        """A convolution, with the batch normalisation `norm` folded into it."""
        weight = self._read(f"{layer}.weight")
        if norm is None:
            bias = self._read(f"{layer}.bias")
        else:
            deviation = np.sqrt(self._read(f"{norm}.running_var") + _BATCH_NORM_EPSILON)
            gain = self._read(f"{norm}.weight") / deviation
            weight = weight * gain[:, None, None, None]
            bias = self._read(f"{norm}.bias") - gain * self._read(f"{norm}.running_mean")
        size = weight.shape[-1]
        return self.node(
            "Conv",
            *(x, self.constant(weight), self.constant(bias)),
            kernel_shape=[size, size],
            strides=[stride, stride],
            pads=[size // 2] * 4,
            group=len(weight) if depthwise else 1,
        )

    def relu(self, x: str) -> str:
        return self.node("Relu", x)

    def hard_sigmoid(self, x: str) -> str:
        return self.node("HardSigmoid", x, alpha=1 / 6, beta=0.5)

    def hard_swish(self, x: str) -> str:
        return self.node("Mul", x, self.hard_sigmoid(x))

    def squeeze_excite(self, x: str, layer: str) -> str:
        # Unlike ReduceMean, this pooling runs in the convolutions' blocked memory layout.
        gate = self.relu(self.conv(self.node("GlobalAveragePool", x), f"{layer}.conv_reduce"))
        return self.node("Mul", x, self.hard_sigmoid(self.conv(gate, f"{layer}.conv_expand")))

    def _read(self, name: str) -> np.ndarray:
        return self.tensors[name].astype(np.float64)


def _mobilenet_v3(
    net: _Builder, x: str, stages: tuple[tuple[int, int], ...], relu_stages: int
) -> Iterator[str]:
    """Yield the last map at strides 2 to 32. `stages` holds each stage's stride and depth."""
    x = net.hard_swish(net.conv(x, "conv_stem", "bn1", stride=2))
    for stage, (stage_stride, depth) in enumerate(stages):
        if stage_stride == 2:
            yield x
        activate = net.relu if stage < relu_stages else net.hard_swish
        for index in range(depth):
            block, stride = f"blocks.{stage}.{index}", 1 if index else stage_stride
            # The first stage is depthwise separable: it has no expansion.
            norms = (f"{block}.bn{number}" for number in (1, 2, 3))
            y = activate(net.conv(x, f"{block}.conv_pw", next(norms))) if stage else x
            y = activate(net.conv(y, f"{block}.conv_dw", next(norms), stride, depthwise=True))
            if f"{block}.se.conv_reduce.weight" in net.tensors:
                y = net.squeeze_excite(y, f"{block}.se")
            y = net.conv(y, f"{block}.conv_pwl" if stage else f"{block}.conv_pw", next(norms))
            keeps_shape = index > 0 or (stage == 0 and stride == 1)
            x = net.node("Add", y, x) if keeps_shape else y
    last = f"blocks.{len(stages)}.0"
    yield net.hard_swish(net.conv(x, f"{last}.conv", f"{last}.bn1"))


def _resnet18(net: _Builder, x: str) -> Iterator[str]:
    """Yield the last map at strides 2 to 32."""
    x = net.relu(net.conv(x, "conv1", "bn1", stride=2))
    yield x
    x = net.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage in (1, 2, 3, 4):
        for index in (0, 1):
            block, stride = f"layer{stage}.{index}", 2 if stage > 1 and index == 0 else 1
            y = net.relu(net.conv(x, f"{block}.conv1", f"{block}.bn1", stride))
            y = net.conv(y, f"{block}.conv2", f"{block}.bn2")
            if stride == 2:
                x = net.conv(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
            x = net.relu(net.node("Add", y, x))
        yield x


@dataclass(frozen=True)
class Architecture:
    """A network that can be assembled, known by the number of its convolutions' weights."""

    name: str
    kernel_weights: int
    layers: Callable[[_Builder, str], Iterator[str]]


_LARGE = ((1, 1), (2, 2), (2, 3), (2, 4), (1, 2), (2, 3))
_SMALL = ((2, 1), (2, 2), (2, 3), (1, 2), (2, 3))
_ARCHITECTURES = (
    Architecture(
        "mobilenetv3_large_100", 2_942_472, partial(_mobilenet_v3, stages=_LARGE, relu_stages=3)
    ),
    Architecture(
        "mobilenetv3_small_100", 912_008, partial(_mobilenet_v3, stages=_SMALL, relu_stages=2)
    ),
    Architecture("resnet18", 11_166_912, _resnet18),
)


def find_architecture(tensors: Tensors) -> Architecture:
    """The architecture that these tensors belong to, whatever classifier they end in."""
    kernels = (t for name, t in tensors.items() if t.ndim == 4 and name != "conv_head.weight")
    count = sum(kernel.size for kernel in kernels)
    for architecture in _ARCHITECTURES:
        if architecture.kernel_weights == count:
            return architecture
    raise InputError(f"it is none of timm's {', '.join(a.name for a in _ARCHITECTURES)}")


def build_graph(tensors: Tensors, max_stride: int) -> bytes:
    """A serialised ONNX model from RGB in 0..1 to the feature maps of strides 4 to `max_stride`."""
    net = _Builder(tensors)
    x = net.node("Sub", INPUT, net.constant(_IMAGENET_MEAN))
    x = net.node("Mul", x, net.constant(1 / _IMAGENET_STD))
    maps = find_architecture(tensors).layers(net, x)
    outputs = []
    try:
        next(maps)  # Stride 2 is not kept.
        for name in (name for name, stride in OUTPUTS.items() if stride <= max_stride):
            net.nodes.append(helper.make_node("Identity", [next(maps)], [name]))
            outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 4))
    except KeyError as error:
        raise InputError(f"it has no tensor {error}") from error
    images = helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, ["n", 3, "height", "width"])
    graph = helper.make_graph(net.nodes, "backbone", [images], outputs, net.constants)
    opsets = [helper.make_opsetid("", _OPSET)]
    return helper.make_model(
        graph, ir_version=_IR_VERSION, opset_imports=opsets
    ).SerializeToString()
