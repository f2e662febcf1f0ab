"""Devices. No GPU is needed: onnxruntime is made to offer one."""

import cv2
import pytest

import keras_mdf
from keras_mdf import MDFError
from keras_mdf.stage.runners.bundle import load_bundle
from keras_mdf.stage.support import hardware
from tests.makers import ROOT, blocks

BUNDLE = ROOT / "tests/stored/onnx-1"
CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
onnxruntime = hardware.load_onnxruntime()


def offer(monkeypatch, provider, starts=True):
    """Return the list that will hold the providers and the keywords of each new session."""
    asked = []

    class Session(onnxruntime.InferenceSession):
        def __init__(self, path, options, providers, **keywords):
            asked.append((providers, keywords))
            super().__init__(path, options, [CPU])

        def get_providers(self):
            return [provider, CPU] if starts else [CPU]

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [provider, CPU])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    return asked


@pytest.mark.parametrize("load", [keras_mdf.load, load_bundle])
@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"device": "cuda"}, "device must be one of cpu, gpu, not 'cuda'"),
        ({"precision": "float16"}, "precision must be one of auto, float32, int8"),
        ({"precision": "int8"}, "exported to compute in float32"),
        ({"precision": "int8", "device": "gpu"}, "int8 is for the CPU"),
        ({"threads": 0}, "at least 1"),
        ({"detail": 0}, "detail must be"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(load, keywords, message):
    with pytest.raises(MDFError, match=message):
        load(BUNDLE, **keywords)


@pytest.mark.parametrize("provider", hardware.GPU_PROVIDERS)
def test_a_gpu_provider_is_used_and_named(provider, monkeypatch):
    asked, said = offer(monkeypatch, provider), []
    monkeypatch.setattr("keras_mdf.runtime.loading.say", said.append)
    assert keras_mdf.load(BUNDLE, device="gpu").predict(blocks(99)[0]).max() > 0.9
    assert [providers[0][0] for providers, _ in asked] == [provider, provider]
    assert asked[0][1] == {"enable_fallback": False}
    assert provider in said[0]


def test_cuda_computes_in_true_float32(monkeypatch):
    offer(monkeypatch, CUDA)
    assert hardware.providers("gpu")[0][1]["use_tf32"] == "0"


def test_a_provider_that_does_not_start_is_an_error(monkeypatch):
    offer(monkeypatch, CUDA, starts=False)
    with pytest.raises(MDFError, match=f"{CUDA} could not start"):
        load_bundle(BUNDLE, device="gpu")


def test_without_a_provider_the_error_says_what_to_install(monkeypatch):
    offer(monkeypatch, "AzureExecutionProvider")
    with pytest.raises(MDFError, match="onnxruntime-gpu"):
        load_bundle(BUNDLE, device="gpu")


def test_opencv_numbers_the_int8_instructions_as_we_do():
    for number, name in hardware.INT8_FEATURES.items():
        assert cv2.getHardwareFeatureName(number) == name
