"""Writes the ONNX files beside it, as PyTorch and Keras really export them.

Run it where torch, onnxscript and keras are installed. The weights are random.
"""

import os
from pathlib import Path

os.environ["KERAS_BACKEND"] = "torch"

import keras
import onnx
import torch
from torch import nn

HERE = Path(__file__).parent


class Viewed(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.last = nn.Linear(24, 9), nn.Linear(9, 3, bias=False)

    def forward(self, x):
        x = ((x - 0.13) / 0.31).view(x.size(0), -1)
        return torch.log_softmax(self.last(torch.relu(self.hidden(x))), dim=1)


class Decided(nn.Sequential):
    def forward(self, x):
        return super().forward(x).argmax(dim=1)


class DecidedAlone(nn.Sequential):
    def forward(self, x):
        return super().forward(x).argmax()


def warmed(model, shape):
    """With statistics in its batch normalisations."""
    for _ in range(20):
        model(torch.randn(32, *shape) * 2 + 1)
    return model.eval()


def without_paths(path):
    """One file, with no stack traces in it."""
    model = onnx.load(path)
    for each in (model, model.graph, *model.graph.node, *model.graph.value_info):
        each.ClearField("metadata_props")
        each.ClearField("doc_string")
    onnx.save(model, path)
    Path(f"{path}.data").unlink(missing_ok=True)


torch.manual_seed(0)
layers = [nn.Linear(6, 12), nn.BatchNorm1d(12), nn.ReLU(), nn.Dropout(), nn.Linear(12, 8)]
layers += [nn.Tanh(), nn.BatchNorm1d(8), nn.Linear(8, 7), nn.Sigmoid(), nn.Linear(7, 3)]
MODELS = {
    "deep": (nn.Sequential(*layers, nn.Softmax(dim=1)), (6,)),
    "viewed": (Viewed(), (1, 4, 6)),
    "argmax": (Decided(nn.Flatten(), nn.Linear(24, 9), nn.ReLU(), nn.Linear(9, 3)), (2, 12)),
    "conv": (nn.Sequential(nn.Conv1d(2, 2, 3), nn.Flatten(), nn.Linear(20, 3)), (2, 12)),
}
for name, (model, shape) in MODELS.items():
    arguments = warmed(model, shape), (torch.randn(2, *shape),)
    batch = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}
    torch.onnx.export(*arguments, HERE / f"torch-traced-{name}.onnx", dynamo=False, **batch)
    torch.onnx.export(*arguments, HERE / f"torch-dynamo-{name}.onnx", dynamo=True)

torch.manual_seed(0)
layers = [nn.Linear(6, 9), nn.ReLU(), nn.Linear(9, 3)]
UNBATCHED = {"softmax": nn.Sequential(*layers, nn.Softmax(0)), "argmax": DecidedAlone(*layers)}
for name, model in UNBATCHED.items():
    for exporter in ("traced", "dynamo"):
        path = HERE / f"torch-{exporter}-unbatched-{name}.onnx"
        torch.onnx.export(model.eval(), (torch.randn(6),), path, dynamo=exporter == "dynamo")

keras.utils.set_random_seed(0)
scaler = keras.layers.Normalization(mean=1.0, variance=4.0, axis=None)
stack = [keras.Input((2, 3)), scaler, keras.layers.Flatten(), keras.layers.Dense(12)]
stack += [keras.layers.BatchNormalization(), keras.layers.ReLU(), keras.layers.Dropout(0.1)]
stack += [keras.layers.Dense(8, "tanh"), keras.layers.Dense(3, "softmax")]
model = keras.Sequential(stack)
for _ in range(20):
    model(torch.randn(32, 2, 3), training=True)
model.export(str(HERE / "keras.onnx"), format="onnx")

for path in HERE.glob("*.onnx"):
    without_paths(path)
