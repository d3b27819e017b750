import hashlib
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from huggingface_hub import try_to_load_from_cache
from onnx import TensorProto, helper, numpy_helper

from bayes_color.appearance import Backbone, load_backbone
from bayes_color.appearance import backbone as backbone_module
from bayes_color.appearance.weights import SHORT_NAMES
from bayes_color.errors import InputError

IMAGES = np.random.RandomState(0).rand(2, 3, 70, 100).astype(np.float32)
# From timm 1.0.32 with features_only=True, on the normalised IMAGES. By stride: the channels,
# maps.std() and maps[1, ::2, -1, 0].mean(). The last is a corner, where padding tells.
TIMM = {
    "mobilenetv3_large": {
        4: (24, 14.03485, -5.22801),
        8: (40, 14.16959, 4.27491),
        16: (112, 3.25220, -0.78593),
        32: (960, 0.39139, -0.06834),
    },
    "mobilenetv3_small": {
        4: (16, 3.00706, 0.44289),
        8: (24, 5.62851, -2.17628),
        16: (48, 2.50953, 0.20424),
        32: (576, 0.96751, 0.39239),
    },
    "resnet18": {
        4: (64, 3.12718, 3.87073),
        8: (128, 1.75292, 1.11536),
        16: (256, 1.27866, 0.88809),
        32: (512, 0.47347, 0.10825),
    },
}


@pytest.fixture
def model():
    """A network that takes every fourth pixel, and needs no pretrained weights."""
    kernel = numpy_helper.from_array(np.eye(3, dtype=np.float32)[:, :, None, None], "kernel")
    graph = helper.make_graph(
        [helper.make_node("Conv", ["images", "kernel"], ["stride4"], strides=[4, 4])],
        "subsample",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, [None] * 4)],
        [helper.make_tensor_value_info("stride4", TensorProto.FLOAT, [None] * 4)],
        [kernel],
    )
    return helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 13)])


@pytest.fixture
def subsample(model):
    return Backbone("subsample", model.SerializeToString())


@pytest.mark.parametrize("name", TIMM)
def test_features_are_timms(name, backbone):
    if not isinstance(try_to_load_from_cache(SHORT_NAMES[name], "model.safetensors"), str):
        pytest.skip(f"no weights for {SHORT_NAMES[name]} in the cache")
    features = load_backbone(name, max_stride=32).features(IMAGES)
    assert features.keys() == TIMM[name].keys()
    for stride, (channels, *statistics) in TIMM[name].items():
        maps = features[stride]
        assert maps.shape == (2, channels, -(-70 // stride), -(-100 // stride))
        assert [maps.std(), maps[1, ::2, -1, 0].mean()] == pytest.approx(statistics, abs=5e-4)


def test_the_default_is_valid_onnx_cut_at_stride_16(backbone):
    onnx.checker.check_model(onnx.load_from_string(backbone.onnx), full_check=True)
    assert backbone.strides == (4, 8, 16)
    assert len(backbone.onnx) < 4e6
    assert load_backbone().digest == hashlib.sha256(backbone.onnx).hexdigest()


@pytest.mark.parametrize("shape", [(0, 3, 8, 8), (1, 3, 1, 1), (75, 3, 64, 64), (2, 3, 720, 1281)])
def test_any_batch_and_size(subsample, shape):
    images = np.random.default_rng(0).random(shape, np.float32)
    np.testing.assert_array_equal(subsample.features(images)[4], images[..., ::4, ::4])


@pytest.mark.parametrize("shape", [(3, 8, 8), (1, 8, 8, 3), (1, 3, 0, 8)])
def test_other_shapes_are_refused(subsample, shape):
    with pytest.raises(InputError, match="n, 3, H, W"):
        subsample.features(np.zeros(shape))


def test_it_pickles_after_use(subsample):
    expected = subsample.features(IMAGES)[4]
    copy = pickle.loads(pickle.dumps(subsample))
    assert copy == subsample
    np.testing.assert_array_equal(copy.features(IMAGES)[4], expected)


def test_threads_share_it(subsample):
    batches = [IMAGES[..., shift:] for shift in range(16)]
    with ThreadPoolExecutor(4) as pool:
        for images, features in zip(batches, pool.map(subsample.features, batches), strict=True):
            np.testing.assert_array_equal(features[4], images[..., ::4, ::4])


def test_the_session_follows_the_thread_count_and_does_not_spin_when_idle(subsample, monkeypatch):
    for count in (2, 1):
        monkeypatch.setattr(backbone_module, "thread_count", lambda count=count: count)
        options = subsample._session(640 * 480).get_session_options()
        assert options.intra_op_num_threads == count
        assert options.get_session_config_entry("session.force_spinning_stop") == "1"
        assert subsample._session(48 * 48).get_session_options().intra_op_num_threads == 1


def test_a_robot_needs_only_the_runtime_and_sends_no_telemetry(subsample, monkeypatch, tmp_path):
    script = """
import os, sys, numpy
from bayes_color.appearance import Backbone
backbone = Backbone("stored", sys.stdin.buffer.read())
assert "onnxruntime" not in sys.modules
backbone.features(numpy.zeros((1, 3, 8, 8)))
assert not {"onnx", "safetensors", "huggingface_hub"} & set(sys.modules)
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    run = subprocess.run(
        [sys.executable, "-c", script], input=subsample.onnx, capture_output=True, cwd=tmp_path
    )
    assert run.returncode == 0, run.stderr.decode()


def test_truncated_bytes_are_refused(subsample):
    for length in range(len(subsample.onnx)):
        with pytest.raises(InputError, match="cut is damaged"):
            Backbone("cut", subsample.onnx[:length])


def test_a_graph_that_the_runtime_rejects_is_an_input_error(model):
    model.graph.node[0].input[1] = "missing"
    with pytest.raises(InputError, match="damaged"):
        Backbone("broken", model.SerializeToString()).features(IMAGES)


def test_other_outputs_are_refused(model):
    model.graph.output[0].name = model.graph.node[0].output[0] = "logits"
    with pytest.raises(InputError, match="not feature maps"):
        Backbone("classifier", model.SerializeToString())


@pytest.mark.parametrize("place", ["initializer", "constant", "attribute", "sparse", "function"])
def test_a_graph_cannot_refer_to_a_file(model, place):
    tensor = TensorProto(name="outside", dims=[1], data_type=TensorProto.FLOAT)
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="weights.bin")
    constant = helper.make_node("Constant", [], ["outside"], value=tensor)
    if place == "initializer":
        model.graph.initializer.append(tensor)
    elif place == "constant":
        model.graph.node.append(constant)
    elif place == "attribute":
        model.graph.node[0].attribute.extend(constant.attribute)
    elif place == "sparse":
        model.graph.sparse_initializer.add(values=tensor)
    else:
        model.functions.add(node=[constant])
    with pytest.raises(InputError, match=r"another file|operator"):
        Backbone("linked", model.SerializeToString())
