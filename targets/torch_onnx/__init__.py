"""`torch.onnx.export`."""
