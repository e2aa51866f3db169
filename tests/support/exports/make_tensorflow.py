"""Writes keras-tensorflow.onnx. Run it where tensorflow and tf2onnx are installed."""

from pathlib import Path

import keras
import numpy as np
from keras import layers

keras.utils.set_random_seed(0)
stack = [keras.Input((2, 3)), layers.Rescaling(0.5, -0.5), layers.Flatten(), layers.Dense(12)]
stack += [layers.BatchNormalization(), layers.ReLU(), layers.Dropout(0.1)]
model = keras.Sequential([*stack, layers.Dense(8, "sigmoid"), layers.Dense(3, "softmax")])
model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
x = np.random.default_rng(0).normal(1, 2, (900, 2, 3))
model.fit(x, x[:, 0].argmax(axis=1), epochs=5, verbose=0)
model.export(str(Path(__file__).with_name("keras-tensorflow.onnx")), format="onnx")
