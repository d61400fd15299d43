"""ONNX's recurrent layers, which carry a state along a sequence within one invocation."""
