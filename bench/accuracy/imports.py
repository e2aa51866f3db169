"""Trains MLPs on MNIST in PyTorch and in scikit-learn, and measures what importing them costs."""

import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
import typer
from skl2onnx import to_onnx
from sklearn.neural_network import MLPClassifier
from torch import nn

import shiftpair
from shiftpair_golden.arrays import Array
from shiftpair_golden.data.idx import read_idx


def from_torch(model: Any, images: Array, labels: Array, path: Path) -> Any:
    """Returns the trained model as a function from images to classes."""
    x, y = torch.tensor(images), torch.tensor(labels.astype(np.int64))
    optimiser = torch.optim.Adam(model.parameters())
    for _ in range(8):
        for batch in torch.randperm(len(x)).split(128):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(x[batch]), y[batch]).backward()
            optimiser.step()
    torch.onnx.export(model.eval(), (x[:1],), path, dynamo=False)
    return lambda given: model(torch.tensor(given)).argmax(dim=1).numpy()


def from_sklearn(model: Any, images: Array, labels: Array, path: Path) -> Any:
    flat = images.reshape(len(images), -1)
    path.write_bytes(to_onnx(model.fit(flat, labels), flat[:1]).SerializeToString())
    return lambda given: model.predict(given.reshape(len(given), -1))


def main(data: Path) -> None:
    """DATA holds the four IDX files of MNIST, in mnist/."""
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    images, labels, test_images, test_labels = (
        read_idx(next((data / "mnist").glob(f"{part}-{what}*")))
        for part in ("train", "t10k")
        for what in ("images", "labels")
    )
    relu = [nn.Linear(784, 128), nn.ReLU(), nn.Linear(128, 10)]
    deep = [nn.Linear(784, 128), nn.BatchNorm1d(128), nn.ReLU(), nn.Linear(128, 64), nn.Tanh()]
    deep += [nn.Linear(64, 32), nn.Sigmoid(), nn.Linear(32, 10)]
    cases = {
        "PyTorch, ReLU": (from_torch, nn.Sequential(nn.Flatten(), *relu), 0, 1),
        "PyTorch, mixed": (from_torch, nn.Sequential(nn.Flatten(), *deep), 0.1307, 0.3081),
        "scikit-learn": (from_sklearn, MLPClassifier(max_iter=15, random_state=0), 0, 1),
    }
    print(f"{'Error, %':16} {'Shape':18} {'Own':>6} {'Read':>6} {'Integer':>8}  Weight bits")
    for name, (train, model, mean, deviation) in cases.items():
        fed = [((x / 255 - mean) / deviation).astype(np.float32) for x in (images, test_images)]
        with TemporaryDirectory() as scratch:
            path = Path(scratch, "model.onnx")
            own = 100 * (train(model, fed[0], labels, path)(fed[1]) != test_labels).mean()
            started = time.perf_counter()
            made = shiftpair.import_onnx(
                path,
                data / "mnist",
                Path(scratch, "p"),
                until="export",
                scaling="unit",
                input_offset=mean,
                input_scale=deviation,
            )
        test, seconds = made["test"], time.perf_counter() - started
        errors = f"{own:6.2f} {test['float_error_pct']:6.2f} {test['error_pct']:8.2f}"
        bits = made["export"]["layers"][0]["code_bits"]
        print(f"{name:16} {made['export']['shape']:18} {errors}  {bits}, in {seconds:.0f} s")


if __name__ == "__main__":
    typer.run(main)
