from redshank.backend import BackendRep

OnnxRuntimeBackendRep = BackendRep
