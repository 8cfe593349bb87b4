#!/usr/bin/env bash
# Runs a private Slurm in the current folder until standard input ends. Start it in new network and process
# namespaces: then nothing can reach its ports, and all that it started ends with it.
set -euo pipefail

# Names do not resolve while loopback is the only interface. The pair leads nowhere.
ip link set lo up
ip link add inner type veth peer name outer
ip address add 10.77.0.1/24 dev inner
ip link set inner up

host=$(hostname -s)
mkdir state spool
cat >slurm.conf <<CONFIG
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$PWD/munge.socket
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=$host NodeAddr=127.0.0.1 CPUs=8
PartitionName=all Nodes=ALL Default=YES State=UP
CONFIG
export SLURM_CONF=$PWD/slurm.conf

mungekey --create --keyfile munge.key
munged --foreground --force --key-file "$PWD/munge.key" --socket "$PWD/munge.socket" --pid-file "$PWD/munge.pid" \
    --seed-file "$PWD/munge.seed" --log-file "$PWD/munge.log" &
until [[ -S munge.socket ]]; do sleep 0.05; done
slurmctld -D &
until [[ -n $(ss --no-header --listening --tcp 'sport = 6817') ]]; do sleep 0.05; done
slurmd -D &
until [[ $(sinfo --noheader --format %T) == idle ]]; do sleep 0.1; done
touch ready
cat
