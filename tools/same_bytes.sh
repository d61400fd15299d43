#!/usr/bin/env bash
# Generates the same cases with the Python of .venv and with another, and compares every file.
# Usage: tools/same_bytes.sh PYTHON OPTIONS...   where the options are the generator's.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
other=${1:?name a Python}
shift
mkdir -p "$root/build"
folder=$(mktemp -d "$root/build/same-bytes.XXXX")

# Naming the formats makes a missing package an error, where the default would leave TOSA out.
options=(--format tf,tflite,onnx,tosa --no-witness "$@")
# Not generator.py, which would hand over to the Python of .venv.
program='import platform, sys, verif.cli; print(platform.machine()); sys.exit(verif.cli.main())'
generate() {
    PYTHONPATH=$root "$1" -c "$program" "${options[@]}" -o "$2" | sed -n '1p;$p' | paste -sd ' '
}
generate "$root/.venv/bin/python" "$folder/host"
generate "$other" "$folder/other"

# A manifest names the libraries that wrote it, so it alone may differ.
if ! diff --recursive --brief --exclude manifest.json "$folder/host" "$folder/other"; then
    echo "FAIL: the cases differ; both suites are kept in $folder" >&2
    exit 1
fi
echo "OK: $(find "$folder/host" -name case.json | wc -l) cases have the same bytes under $other"
rm -r "$folder"
