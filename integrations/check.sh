#!/usr/bin/env bash
# Lints, builds and tests the Python package and the Blender extension, with tools in a virtual environment.
#
#   SNOWLAY_PROFILE  the cargo profile: dev (default) or release
#   PYTHON           a Python 3.11, the only version that Blender 4.5's module is built for
#   LATEST_PYTHON    a Python 3.13, for the latest Blender. Default: python3.13, or else conda-forge's through micromamba
#   --from-git       also installs the last commit by its git URL, which compiles the engine once more
set -euo pipefail
cd "$(dirname "$0")/.."

profile=${SNOWLAY_PROFILE:-dev}
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
build_directory=$(mkdir -p "$CARGO_TARGET_DIR/integrations" && cd "$CARGO_TARGET_DIR/integrations" && pwd)
crate=(--manifest-path integrations/python/Cargo.toml)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if ! "$build_directory/venv/bin/python" -m pip --version >/dev/null 2>&1; then
    "${PYTHON:-python3}" -m venv --clear "$build_directory/venv"
fi
export PATH=$build_directory/venv/bin:$PATH PYO3_PYTHON=$build_directory/venv/bin/python
python -m pip install --quiet --no-compile --requirement integrations/requirements.txt
# Blender's module links to a desktop's libraries, even where it opens no window.
if ! python -c 'import bpy' && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
        libegl1 libgl1 libsm6 libx11-6 libxfixes3 libxi6 libxkbcommon0 libxrender1 libxt6 libxxf86vm1
fi

ruff check .
ruff format --check integrations
for directory in integrations/python integrations/blender; do
    mypy --config-file integrations/mypy.ini --cache-dir "$build_directory/mypy" "$directory"
done
mypy --strict --ignore-missing-imports --cache-dir "$build_directory/mypy" benches
cargo fmt --check "${crate[@]}"
cargo clippy "${crate[@]}" -- -D warnings

rm -rf "$build_directory/wheel"
maturin build "${crate[@]}" --profile "$profile" --compatibility linux --out "$build_directory/wheel"
wheel=$(echo "$build_directory"/wheel/*.whl)

# The extension must work with only the engine in its zip.
python -m pip uninstall --quiet --yes snowlay 2>/dev/null
SNOWLAY_WHEEL=$wheel python -m pytest --quiet integrations/blender/tests
if ! "$build_directory/latest-venv/bin/python" -m pip --version >/dev/null 2>&1; then
    # A version manager's shim can be on the path without the version being active.
    latest_python=${LATEST_PYTHON:-$(python3.13 -c 'import sys; print(sys.executable)' 2>/dev/null || true)}
    if [ -z "$latest_python" ]; then
        micromamba create --quiet --yes --prefix "$build_directory/python3.13" --channel conda-forge python=3.13
        latest_python=$build_directory/python3.13/bin/python
    fi
    "$latest_python" -m venv --clear "$build_directory/latest-venv"
fi
"$build_directory/latest-venv/bin/python" -m pip install --quiet --no-compile --requirement integrations/requirements-latest.txt
SNOWLAY_WHEEL=$wheel "$build_directory/latest-venv/bin/python" -m pytest --quiet -W error::DeprecationWarning integrations/blender/tests
python -m pip install --quiet --no-deps "$wheel"
python -m pytest --quiet integrations/python/tests

# Installs the package in a new environment outside the checkout, and compares the command's output with the API's.
test_installation() (
    cp scenes/bench.obj scenes/palette.mtl "$scratch"
    cd "$scratch"
    python -m venv --clear --without-pip clean
    python -m pip --python clean/bin/python install --quiet --no-compile "$1"
    clean/bin/snowlay cover bench.obj -o command.glb --quiet
    clean/bin/python -c 'import snowlay; print(snowlay.cover("bench.obj", output="python.glb"))'
    cmp command.glb python.glb
    rm command.glb python.glb
)
test_installation "$wheel"
if [ "${1:-}" = --from-git ]; then
    MATURIN_PEP517_ARGS="--profile $profile" test_installation "git+file://$PWD#subdirectory=integrations/python"
fi
