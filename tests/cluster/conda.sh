#!/usr/bin/env bash
# Runs the example with each job in the pinned environment of envs/, and compares its tables with an ordinary run's.
# Osetra is installed from a wheel into a folder of its own. Needs uv and conda.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

UV_PROJECT_ENVIRONMENT="$scratch/env" uv sync --quiet --locked --no-dev --no-editable \
  --reinstall-package osetra --project "$(dirname "$0")/../.."
"$scratch/env/bin/osetra" demo "$scratch/local"

# Without numba here, a job that ran outside conda's environment would fail.
uv pip uninstall --quiet --python "$scratch/env" numba
"$scratch/env/bin/osetra" demo "$scratch/conda" --sdm conda
for table in loci variants datasets; do
  diff "$scratch"/{conda,local}/results/$table.tsv | head -n 6
done
echo "The jobs ran in conda's environment, and the tables equal those of an ordinary run"
