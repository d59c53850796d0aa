"""Numerical building blocks that are independent of colour: K-means, numba and ONNX helpers."""
