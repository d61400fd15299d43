PYTHON ?= python3
OP ?= all
BIN := .venv/bin

.PHONY: all suite test lint smoke graphs docs dist digests diagnosis bench devices lowering aarch64

all: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[tosa,dask,dev]'
	touch $@

suite: .venv/installed
	$(BIN)/python generator.py --op $(OP) $(ARGS)

test: .venv/installed
	$(BIN)/python -m pytest --numprocesses auto $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

smoke: .venv/installed
	$(BIN)/python tools/choose_smoke.py $(OP)

graphs: .venv/installed
	$(BIN)/python tools/choose_graphs.py

docs: .venv/installed
	$(BIN)/python tools/write_docs.py $(ARGS)

# Runs a command on the folder SUITE or, without one, on a suite generated for the purpose.
ifdef SUITE
on_suite = $(1) "$(SUITE)"
else
on_suite = suite=$$(mktemp -d) && trap 'rm -rf "$$suite"' EXIT && trap 'exit 130' INT TERM && \
	$(BIN)/python generator.py --op $(OP) $(ARGS) -o "$$suite" && $(1) "$$suite"
endif

dist: .venv/installed
	$(call on_suite,$(BIN)/python tools/dist.py)

digests: .venv/installed
	$(call on_suite,$(BIN)/python tools/digests.py --op $(OP) write)

# The figures of docs/diagnosis.md: how many faults are named, and described without the catalogue.
diagnosis: .venv/installed
	$(call on_suite,$(BIN)/python tools/play_faults.py --tag smoke)
	$(call on_suite,$(BIN)/python tools/play_faults.py --tag smoke --withhold)

build/aarch64/bin/emulated-python: tools/aarch64_python.sh constraints.txt | .venv/installed
	$< build/aarch64

CASES ?= --tag smoke
aarch64: .venv/installed build/aarch64/bin/emulated-python
	tools/same_bytes.sh build/aarch64/bin/emulated-python --op $(OP) $(CASES) $(ARGS)

# Arm's generator needs an older protobuf than the other tools allow.
.venv-peer/installed: bench/peer-requirements.txt
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/python -m pip install --quiet --requirement $<
	touch $@

bench: .venv/installed .venv-peer/installed
	$(BIN)/python -m bench $(ARGS)

.venv-devices/installed: tests/devices/requirements.txt
	$(PYTHON) -m venv .venv-devices
	.venv-devices/bin/python -m pip install --quiet --no-deps --requirement $<
	touch $@

# The runs of docs/device-results.md. Every device fails cases, which is status 1. TVM compiles each
# model, for up to minutes with reflection padding, so it gets a sample. So does IREE.
PINNED_DEVICES := tensorflow litert litert-xnnpack onnxruntime tflite-micro
TVM_SAMPLE := --op resize,resize3d,grid_sample,center_crop_pad,split --shard 1/8 --filter '^(?!.*reflection)'
IREE_SAMPLE := --tag smoke --shard 1/15
run_device = $(1)/bin/python generator.py run build/devices/suite --device $(2) $(3) \
	-o build/devices/$(2) --json build/devices/$(2).json || [ $$? = 1 ]
devices: .venv/installed .venv-devices/installed
	.venv-devices/bin/python -m pytest tests/devices/test_optional_runtimes.py \
		tests/devices/test_graph_bugs.py tests/shrink/test_runtimes.py
	$(BIN)/python generator.py --op all --no-witness -o build/devices/suite
	for device in $(PINNED_DEVICES); do $(call run_device,.venv,$$device) || exit; done
	$(call run_device,.venv,tract,--timeout 20)
	$(call run_device,.venv-devices,mnn,--timeout 20)
	$(call run_device,.venv-devices,openvino)
	$(call run_device,.venv-devices,tvm,$(TVM_SAMPLE))
	$(call run_device,.venv-devices,iree,$(IREE_SAMPLE))

.venv-lowering-%/installed: tests/export/lowering/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	touch $@

lowering: .venv/installed .venv-lowering-vela/installed .venv-lowering-converter/installed
	$(BIN)/python -m pytest tests/export/lowering/compilers.py $(ARGS)
