from redshank.capi.onnxruntime_inference_collection import *
