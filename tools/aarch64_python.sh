#!/usr/bin/env bash
# Installs an aarch64 Python with the pinned wheels in FOLDER. FOLDER/bin/emulated-python runs it.
# Needs micromamba and qemu-user. Usage: tools/aarch64_python.sh FOLDER
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
folder=$(realpath --canonicalize-missing "${1:?name a folder}")
version=3.11

for program in micromamba qemu-aarch64; do
    command -v "$program" >/dev/null || {
        echo "aarch64: $program is not installed: see docs/platforms.md" >&2
        exit 2
    }
done

# The sysroot brings glibc, which the emulated programs cannot take from the host.
[[ -d $folder/conda-meta ]] || CONDA_OVERRIDE_GLIBC=2.34 micromamba create --quiet --yes --no-pyc \
    --prefix "$folder" --platform linux-aarch64 --override-channels --channel conda-forge \
    "python=$version" sysroot_linux-aarch64=2.34 libstdcxx

# pip reads a requirement's markers for the host, so the packages are named here.
"$root/.venv/bin/python" -m pip install --quiet --upgrade --no-compile --no-warn-conflicts \
    --target "$folder/lib/python$version/site-packages" --constraint "$root/constraints.txt" \
    --only-binary :all: --python-version "$version" --platform manylinux2014_aarch64 \
    --platform manylinux_2_27_aarch64 --platform manylinux_2_28_aarch64 \
    ai-edge-litert fastjsonschema flatbuffers ml-dtypes numpy onnx onnxruntime rich tosa-tools \
    "$(sed -n 's/^tensorflow_cpu==/tensorflow==/p' "$root/constraints.txt")"

# Python takes this script for sys.executable, so workers start under the emulator too.
cat >"$folder/bin/emulated-python" <<SCRIPT
#!/bin/sh
prefix=\$(cd "\$(dirname "\$0")/.." && pwd)
exec qemu-aarch64 -cpu neoverse-n1 -L "\$prefix/aarch64-conda-linux-gnu/sysroot" \\
    -E "LD_LIBRARY_PATH=\$prefix/lib" -0 "\$0" "\$prefix/bin/python$version" "\$@"
SCRIPT
chmod +x "$folder/bin/emulated-python"
