PYTHON ?= python3
OP ?= all
BIN := .venv/bin

.PHONY: all suite test lint smoke graphs docs dist digests diagnosis bench devices fuzz lowering aarch64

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

# The tables of docs/device-results.md and docs/graphs.md. Every device fails cases, which is status 1.
# MNN often crashes, and TVM and IREE compile each model, for minutes with reflection padding.
# So those get samples.
# .venv-devices has the runtimes that the project does not depend on.
REPORTS := build/devices
run_device = $(if $(filter mnn openvino tvm iree,$(2)),.venv-devices,.venv)/bin/python generator.py \
	run $(REPORTS)/suite --device $(2) $(3) --restart -o $(REPORTS)/results/$(1)-$(2) \
	--json $(REPORTS)/$(1)/$(2).json || [ $$? = 1 ] || exit;
run_devices = mkdir -p $(REPORTS)/$(1); $(foreach device,$(2),$(call run_device,$(1),$(device),$(3)))
ON_GRAPHS := onnxruntime litert-xnnpack tflite-micro tract openvino
SAMPLE := --tag smoke --exclude-tag graph
devices: .venv/installed .venv-devices/installed
	.venv-devices/bin/python -m pytest tests/devices/test_optional_runtimes.py \
		tests/devices/test_graph_bugs.py tests/shrink/test_runtimes.py
	$(BIN)/python generator.py --op all --random-graphs 5000 --no-witness -o $(REPORTS)/suite
	$(call run_devices,operators,tensorflow litert $(ON_GRAPHS),--exclude-tag graph --timeout 20)
	$(call run_devices,graphs,$(ON_GRAPHS),--op graph --exclude-tag random --timeout 20)
	$(call run_devices,random,$(ON_GRAPHS),--tag random --timeout 20)
	$(call run_devices,samples,mnn,$(SAMPLE) --shard 1/4 --timeout 20)
	$(call run_devices,samples,tvm iree,$(SAMPLE) --shard 1/40 --filter '^(?!.*reflection)')
	$(BIN)/python tools/result_tables.py $(REPORTS)

# Other data, shapes and graphs than the release's. No witness may disagree with any.
SEED ?= 1
fuzz: ARGS += --seed $(SEED) --random-shapes 3 --random-graphs 5000
fuzz: .venv/installed
	$(call on_suite,$(BIN)/python tools/witnesses.py)

.venv-lowering-%/installed: tests/export/lowering/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	touch $@

lowering: .venv/installed .venv-lowering-vela/installed .venv-lowering-converter/installed
	$(BIN)/python -m pytest tests/export/lowering/compilers.py $(ARGS)
