#!/usr/bin/env bash
# Runs a small config under --sdm conda, from a host environment that has only the minimum
# supported Snakemake. Also checks that PointNet's environment can be solved.
# Needs conda 24.7.1 or newer on PATH, or micromamba to fetch it.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
cd "$work_directory"

if ! command -v conda >/dev/null; then
  micromamba create --quiet --yes --prefix "$work_directory/base" --channel conda-forge conda
  PATH="$work_directory/base/condabin:$PATH"
fi
export CONDA_CHANNELS=conda-forge CONDA_CHANNEL_PRIORITY=strict
python3 -m venv host
min_snakemake_version=$(sed -n 's/^min_version("\(.*\)")/\1/p' "$root/Snakefile")
host/bin/pip install --quiet "snakemake==$min_snakemake_version"
PYTHONPATH="$root/tests" python3 -c "import support; support.write_small_project('.')"

conda env create --quiet --dry-run --name pointnet --file "$root/envs/pointnet.yaml" >/dev/null

run_workflow() { host/bin/snakemake --snakefile "$root/Snakefile" --sdm conda "$@"; }
run_workflow --conda-create-envs-only
run_workflow
test -s results/figures/boxes_accuracy.png
# The jobs must have used the pinned libraries, not the host's.
grep -q "\"numpy\": \"$(sed -n 's/.*numpy=//p' "$root/envs/wasserlearn.yaml")\"" results/records/boxes/learn.json
