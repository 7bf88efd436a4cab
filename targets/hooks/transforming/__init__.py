"""The hook `transform_onnx(model)`."""
