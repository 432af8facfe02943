"""Computing without a model file: one operator as a function, or a graph of them as a session.

softmax = compute.configure("Softmax", axis=-1)
probabilities = softmax(scores)
"""

from redshank._compute import Function, GraphBuilder, configure
from redshank._core import GraphValue

__all__ = ["Function", "GraphBuilder", "GraphValue", "configure"]
