# Sourced by the scripts that make images. Changes to the project root, and sets $snowlay and a $scratch directory.
# shellcheck shell=bash
set -euf -o pipefail
cd "$(dirname "$0")/.."
[[ -n ${SNOWLAY:-} ]] || cargo build --release
snowlay=${SNOWLAY:-target/release/snowlay}
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
