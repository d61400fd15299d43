"""TFLite's layers that keep state in variable tensors, from one invocation to the next."""
