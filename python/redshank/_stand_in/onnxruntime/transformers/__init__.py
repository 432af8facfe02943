"""Has `TypeHelper`. Its other modules are those of an installed ONNX Runtime."""
