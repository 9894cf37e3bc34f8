#!/usr/bin/env bash
# Checks that the lower bounds in pyproject.toml (except PyTorch's) can be installed together, and that
# the SLURM profile passes a dry run on older Snakemake versions. Needs uv, from the lint extra.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
cd "$work_directory"

python3 - "$root/pyproject.toml" >lowest.txt <<'PYTHON'
import sys, tomllib

with open(sys.argv[1], "rb") as file:
    project = tomllib.load(file)["project"]
for requirements in (project["dependencies"], *project["optional-dependencies"].values()):
    for requirement in requirements:
        if not requirement.startswith(("wasserlearn", "torch")):
            print(requirement.replace(">=", "=="))
PYTHON
uv pip compile --quiet --python-version 3.11 lowest.txt >/dev/null

# 9.16.3 rejects a mem_mb that depends on an input that does not exist yet.
uv venv --quiet host
for snakemake in "$(grep '^snakemake\[' lowest.txt)" snakemake==9.16.3; do
  uv pip install --quiet --python host "$snakemake" snakemake-executor-plugin-slurm
  host/bin/snakemake --snakefile "$root/Snakefile" --workflow-profile "$root/profiles/slurm" \
    --dry-run offline >dry-run.log 2>&1 || { tail -n 20 dry-run.log >&2; exit 1; }
done
