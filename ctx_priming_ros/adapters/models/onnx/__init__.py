"""Reads and runs ONNX files, whatever they detect."""
