"""Dense networks from ONNX files. Only this package needs the `onnx` extra."""
