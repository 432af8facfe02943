import os

# ONNX Runtime reads this when it is imported. Tests send no usage reports.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Tests leave the developer's own cache alone.
os.environ.pop("REDSHANK_CACHE_DIR", None)
