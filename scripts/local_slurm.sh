#!/usr/bin/env bash
# Runs a command against a temporary one-node SLURM cluster on loopback, to test the cluster profile.
# Needs root and Debian's slurmctld, slurmd, slurm-client and munge.
#   scripts/local_slurm.sh snakemake study_mine --workflow-profile slurm --slurm-no-account
set -euo pipefail

state_directory=$(mktemp -d)
chmod 755 "$state_directory"
host=$(hostname -s)
export SLURM_CONF="$state_directory/slurm.conf"
trap 'kill $(jobs -p) 2>/dev/null; wait; rm -rf "$state_directory"' EXIT

cat >"$SLURM_CONF" <<CONF
ClusterName=local
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort=16817
SlurmdPort=16818
AuthInfo=socket=$state_directory/munge.socket
SlurmUser=root
StateSaveLocation=$state_directory
SlurmdSpoolDir=$state_directory
SlurmctldPidFile=$state_directory/slurmctld.pid
SlurmdPidFile=$state_directory/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName=$host NodeAddr=127.0.0.1 CPUs=16 RealMemory=$(free -m | awk '/^Mem/ {print $2}')
PartitionName=main Nodes=ALL Default=YES State=UP
CONF

# Snakemake clears SLURM's variables inside a job, so a wrapper sets SLURM_CONF again for srun.
mkdir "$state_directory/bin"
printf '#!/bin/sh\nSLURM_CONF=%s exec %s "$@"\n' "$SLURM_CONF" "$(command -v srun)" \
  >"$state_directory/bin/srun"
chmod +x "$state_directory/bin/srun"
PATH="$state_directory/bin:$PATH"

(umask 077 && head -c 1024 /dev/urandom >"$state_directory/munge.key")
munged --foreground --key-file "$state_directory/munge.key" \
  --socket "$state_directory/munge.socket" --pid-file "$state_directory/munged.pid" \
  --seed-file "$state_directory/munged.seed" >"$state_directory/log" 2>&1 &
sleep 1
slurmctld -D >>"$state_directory/log" 2>&1 &
slurmd -D >>"$state_directory/log" 2>&1 &
for _ in $(seq 30); do
  if [ "$(sinfo --noheader --format %t 2>/dev/null)" = idle ]; then
    "$@"
    exit
  fi
  sleep 1
done
cat "$state_directory/log" >&2
echo "SLURM did not start." >&2
exit 1
