# Snakemake loads this profile automatically, and it overrides a user's --profile: do not set cores here.
keep-going: true  # a failed download blocks only the jobs that depend on it
rerun-incomplete: true
nolock: true  # Snakemake's lock outlives a killed run; the workflow's own lock does not
scheduler: greedy
report-stylesheet: report.css  # relative to this file
