# `make` checks the kernel; `make BUG=1` checks it with a planted bug.
OPVERIF = ../../.venv/bin/opverif
BUILD = build
CC = gcc
CFLAGS = -std=c99 -pedantic -Wall -Wextra -Werror
CASES = --format tosa --dtype i8,qi8,f32 --tag ratio,ties,refusal
VARIANT = $(BUILD)/$(if $(BUG),buggy,right)

.PHONY: check
check: $(VARIANT)/harness
	rm -rf $(VARIANT)/results && mkdir $(VARIANT)/results
	-$(VARIANT)/harness $(VARIANT)/results
	$(OPVERIF) check $(BUILD)/suite $(VARIANT)/results --format tosa

$(VARIANT)/harness: harness.c resize.c resize.h $(BUILD)/export/export.json
	mkdir -p $(VARIANT)
	$(CC) $(CFLAGS) $(if $(BUG),-DPLANTED_BUG) -I $(BUILD)/export -o $@ \
	    harness.c resize.c $(BUILD)/export/opverif.c

$(BUILD)/export/export.json:
	$(OPVERIF) --op resize $(CASES) $(ARGS) -o $(BUILD)/suite --replace --quiet
	$(OPVERIF) export $(BUILD)/suite --as c --format tosa -o $(BUILD)/export --quiet
