# Installs the plug-in into a folder of its own, so that opverif's environment stays as it is.
BIN ?= ../../.venv/bin
BUILD ?= build
OPVERIF = PYTHONPATH=$(BUILD)/site $(BIN)/python ../../generator.py

.PHONY: all
all:
	mkdir -p $(BUILD)/source
	cp pyproject.toml example_npu_operators.py $(BUILD)/source
	$(BIN)/python -m pip install --quiet --no-deps --upgrade --target $(BUILD)/site $(BUILD)/source
	$(OPVERIF) --op GridSampleV2 -o $(BUILD)/suite
	$(OPVERIF) faults $(BUILD)/suite
	$(OPVERIF) run $(BUILD)/suite --device simulator:run --format onnx \
	    --device-file simulator.toml -o $(BUILD)/results --restart
	$(OPVERIF) export $(BUILD)/suite --as onnx -o $(BUILD)/export
