"""MLIR's canonicalisation and folding of TOSA."""
