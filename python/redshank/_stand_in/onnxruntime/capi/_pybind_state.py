from redshank.capi._pybind_state import *
