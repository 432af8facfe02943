"""A distribution called `onnxruntime` that is Redshank, for `redshank exec` and `redshank wheel`.

The folder `onnxruntime` here holds its modules. They cannot be imported from where they lie.
"""

# The release of ONNX Runtime whose API this is.
ORT_VERSION = "1.32.0"
