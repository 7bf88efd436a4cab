"""ONNX Runtime's WebGPU provider."""
