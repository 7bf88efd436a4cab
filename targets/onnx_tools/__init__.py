"""Tools that rewrite or annotate an ONNX model. Each module but `adapters` holds the hook and the runner of one."""
