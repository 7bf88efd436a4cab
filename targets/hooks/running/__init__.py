"""The hooks `run_onnx(model, feeds)` and `prepare(model)`."""
