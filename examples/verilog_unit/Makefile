# `make` checks the unit; `make BUG=1` checks it with a planted bug.
OPVERIF = ../../.venv/bin/opverif
BUILD = build
CASES = --format tosa --dtype i8,qi8 --tag ratio
VARIANT = $(BUILD)/$(if $(BUG),buggy,right)

.PHONY: check
check: $(VARIANT)/bench.vvp $(BUILD)/export/export.json
	$(OPVERIF) run $(BUILD)/suite --format tosa -o $(VARIANT)/results \
	    --command 'vvp $(VARIANT)/bench.vvp +case=$(BUILD)/export/{id} +out={output_dir}'

$(VARIANT)/bench.vvp: bench.v resize_unit.v resize_axis.v
	mkdir -p $(VARIANT)
	iverilog -g2012 -Wall $(if $(BUG),-DPLANTED_BUG) -o $@ $^

$(BUILD)/export/export.json:
	$(OPVERIF) --op resize $(CASES) $(ARGS) -o $(BUILD)/suite --replace --quiet
	$(OPVERIF) export $(BUILD)/suite --as hex --format tosa -o $(BUILD)/export --quiet
