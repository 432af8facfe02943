from redshank.backend import *
from redshank.backend import Backend

OnnxRuntimeBackend = Backend
