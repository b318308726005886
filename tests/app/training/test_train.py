"""Most of these need the `train` extra."""

import importlib.util
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from grainless.app.cli.main import run
from grainless.app.training.batches import Examples
from grainless.app.training.dataset import render_scenes
from grainless.app.training.parameters import export, initial_matrices
from grainless.app.training.passes import SamplePlan
from grainless.app.training.schedule import Schedule
from grainless.gpu import Denoiser
from grainless.gpu.network import build_network
from grainless.gpu.transfer import Curve, Encoding, decode_output, encode_input
from grainless.weights.catalogue import BUILT_IN
from grainless.weights.errors import GrainlessError
from grainless.weights.tza import read_tza, write_tza
from tests.app.training.test_data import noisy_wall
from tests.support.networks import random_tensors
from tests.support.oracle import FP32_TOLERANCE, psnr_db, relative_error


def test_without_torch_the_command_names_the_extra(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(importlib.util, "find_spec", lambda _name: None)
    assert run(["train", "-o", str(tmp_path / "model.tza")]) == 1
    assert "`train` extra" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_an_output_that_cannot_be_written_is_refused_before_the_work(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(importlib.util, "find_spec", lambda _name: True)
    assert run(["train", "-o", str(tmp_path / "missing" / "model.tza")]) == 1
    assert "a folder that exists" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_command_makes_a_model(tmp_path):
    pytest.importorskip("torch")
    output = tmp_path / "model.tza"
    options = ["-o", str(output), "--steps", "3", "--tracer-scenes", "1", "--mitsuba-scenes", "0"]
    subprocess.run([sys.executable, "-m", "grainless.app.cli.main", "train", *options], check=True)
    assert len(build_network(read_tza(output), "model").layers) == 16


def train_from_the_built_in_model(output):
    options = ["--steps", "8", "--tracer-scenes", "1", "--mitsuba-scenes", "0"]
    assert run(["train", "-o", str(output), "--start", str(BUILT_IN), *options]) == 0
    return read_tza(output)


def test_start_hands_the_models_weights_to_the_trainer(tmp_path, monkeypatch):
    """With a trainer that takes no step, so that it needs no PyTorch."""

    def idle_trainer(_objective, matrices, schedule):
        assert schedule.continues
        return SimpleNamespace(finish=lambda _checkpoint: export(matrices))

    monkeypatch.setattr("grainless.app.training.run._require", lambda *_: None)
    module = SimpleNamespace(Denoising=lambda examples: examples, Trainer=idle_trainer)
    monkeypatch.setitem(sys.modules, "grainless.app.training.trainer", module)
    trained = train_from_the_built_in_model(tmp_path / "model.tza")
    for name, tensor in read_tza(BUILT_IN).items():
        np.testing.assert_allclose(trained[name], tensor, rtol=2e-3, atol=1e-4)


def test_start_goes_on_from_the_model(tmp_path, render):
    pytest.importorskip("torch")
    trained, start = train_from_the_built_in_model(tmp_path / "model.tza"), read_tza(BUILT_IN)
    assert any(not np.array_equal(trained[name], start[name]) for name in start)
    with Denoiser(backend="cpu", weights=tmp_path / "model.tza") as ours, Denoiser(quality="realtime") as built_in:
        assert psnr_db(ours(*render[:3]), built_in(*render[:3])) > 35


def test_start_refuses_a_wider_model_before_the_work(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("grainless.app.training.run._require", lambda *_: None)
    write_tza(tmp_path / "other.tza", random_tensors(0))
    assert run(["train", "-o", str(tmp_path / "model.tza"), "--start", str(tmp_path / "other.tza")]) == 1
    assert "the built-in model's widths" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["other.tza"]


def test_the_engines_compute_what_was_trained(tmp_path, render):
    torch = pytest.importorskip("torch")
    from grainless.app.training import model, parameters

    matrices = parameters.initial_matrices(0)
    tensors = {
        f"{name}.{part}": tensor
        for name, matrix in matrices.items()
        for part, tensor in zip(("weight", "bias"), parameters.fold(name, matrix), strict=True)
    }
    write_tza(tmp_path / "model.tza", tensors)
    images, encoding = render.crop(48, 64)[:3], Encoding(Curve.PU, hdr=True)
    inputs = torch.from_numpy(encode_input(*images, encoding, 1.0, 9)).permute(2, 0, 1)[None]
    trained = {name: torch.from_numpy(matrix) for name, matrix in matrices.items()}
    outputs = model.forward(trained, inputs)[0].permute(1, 2, 0).numpy()
    with Denoiser(backend="cpu", weights=tmp_path / "model.tza") as denoiser:
        result = denoiser(*images, input_scale=1.0, repair=False)
    assert relative_error(result, decode_output(outputs, encoding, 1.0)) < FP32_TOLERANCE
    rounded = model.forward(trained, inputs, dtype=torch.bfloat16)[0].permute(1, 2, 0).numpy()
    assert 0 < np.abs(rounded - outputs).max() < 0.05 * outputs.std()


def test_a_resumed_run_learns_what_an_unbroken_one_does(tmp_path):
    pytest.importorskip("torch")
    from grainless.app.training.trainer import Denoising, Trainer

    examples = Examples(list(render_scenes(tmp_path, "wall", noisy_wall, 0, 1)), 0)
    unbroken, resumed = (Trainer(Denoising(examples), initial_matrices(0), Schedule(12)) for _ in range(2))
    first = unbroken.tensors()
    for _ in range(12):
        unbroken.advance()
        if unbroken.step == 9:
            unbroken.save(tmp_path / "checkpoint")
    resumed.load(tmp_path / "checkpoint")
    for _ in range(3):
        resumed.advance()
    for name, tensor in unbroken.tensors().items():
        np.testing.assert_array_equal(resumed.tensors()[name], tensor)
        assert not np.array_equal(first[name], tensor)

    (tmp_path / "checkpoint").write_bytes(b"damaged")
    with pytest.raises(GrainlessError, match="delete it"):
        resumed.load(tmp_path / "checkpoint")


def test_mitsuba_gives_colour_and_guides_from_a_seed():
    pytest.importorskip("mitsuba")
    from grainless.app.training.mitsuba_scenes import render_passes

    first, again = (render_passes(np.random.default_rng(1), SamplePlan(16, (1, 4))) for _ in range(2))
    assert first.shape == (2, 16, 16, 9)
    assert first[..., :3].mean() > 0 and first[..., 6:].min() < 0
    np.testing.assert_allclose(again, first, rtol=1e-4, atol=1e-6)
