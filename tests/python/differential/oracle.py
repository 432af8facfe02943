"""Operators that onnx's reference gets wrong, as the specification has them."""

CORRECTIONS = []
