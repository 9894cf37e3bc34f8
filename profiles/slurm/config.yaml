# snakemake --workflow-profile profiles/slurm
# Add your site's slurm_account and slurm_partition under default-resources.
executor: slurm
jobs: 200
cores: 16
keep-going: true
rerun-incomplete: true
nolock: true
scheduler: greedy
retries: 1  # with twice the memory and time
latency-wait: 30

# Memory is in MB and time in minutes. docs/clusters.md has the measurements that they are based on.
# Jobs that read all chunks stream them, so their memory is capped.
# An input may not exist yet in a dry run or in a job group. `input.size_mb` is then undefined, which
# Snakemake 9.16 rejects in `mem_mb`, so it counts as 0. These expressions get `shutil`, but not `os`.
default-resources:
  mem_mb: int(attempt * min(1000 + 4 * (input.size_mb if all(map(shutil.os.path.exists, input)) else 0), 4000))
  runtime: int(attempt * (10 + input.size_mb / 100))

set-resources:
  read_chunk:  # a directory's `input.size_mb` excludes its files
    mem_mb: int(attempt * (3000 + 8 * (input.size_mb if all(map(shutil.os.path.exists, input)) else 0)))
    runtime: int(attempt * (60 + input.size_mb / 100))
  embed_chunk:
    mem_mb: int(attempt * (1000 + 8 * (input.size_mb if all(map(shutil.os.path.exists, input)) else 0)))
    runtime: int(attempt * (10 + input.size_mb / 5))
  neighbours_chunk:  # worst case: quadratic in the number of clouds
    runtime: int(attempt * (10 + (input.size_mb / 1000) ** 2))
  learn:
    mem_mb: int(attempt * min(2500 + 16 * (input.size_mb if all(map(shutil.os.path.exists, input)) else 0), 6000))
    runtime: int(attempt * (15 + input.size_mb / 50))
  explore:
    mem_mb: int(attempt * min(2500 + 8 * (input.size_mb if all(map(shutil.os.path.exists, input)) else 0), 6000))
    runtime: int(attempt * (15 + input.size_mb / 50))
  classifier_trials:
    mem_mb: int(attempt * min(2000 + 6 * (input.size_mb if all(map(shutil.os.path.exists, input)) else 0), 6000))
  study_recipes:
    mem_mb: int(attempt * (2500 + 8 * (input.size_mb if all(map(shutil.os.path.exists, input)) else 0)))
    runtime: int(attempt * (20 + input.size_mb / 20))
  poa_network:
    mem_mb: int(attempt * (2000 + 300 * (input.size_mb if all(map(shutil.os.path.exists, input)) else 0)))
    runtime: int(attempt * (15 + 3 * input.size_mb))
  pointnet:
    mem_mb: int(attempt * (8000 + 8 * (input.size_mb if all(map(shutil.os.path.exists, input)) else 0)))
    runtime: int(attempt * (60 + 6 * input.size_mb))

# Jobs of a second or two share an allocation.
groups:
  - gaussians_trials=gaussians_trials
  - study_trials=study_trials
  - theory_table=theory
  - study_accuracy=summary
  - plot=summary
group-components:
  - gaussians_trials=9
  - study_trials=7
  - theory=3
  - summary=3
