"""Images to class masks with ONNX, and the shipped weights."""
