# shellcheck shell=bash
# Prints what Slurm has for this user, in sections. Only the first two must succeed.

section() { printf '\n@%s\n' "$1"; }
set -o pipefail

section partitions
scontrol --all --oneliner show partition || exit

# A node has a row for each of its partitions. On a large cluster that is megabytes, so
# nodes that are alike are counted here: COUNT|PARTITIONS|STATE|CORES|MEMORY|GRES|USED|FEATURES
section nodes
sinfo --all --noheader --Node --Format='NodeList:|,PartitionName:|,StateLong:|,CPUs:|,Memory:|,Gres:|,GresUsed:|,Features:|' |
  awk -F '|' '
    NF > 8 {
      gsub(/ +|\([A-Z]+:[^)]*\)/, "")
      partitions[$1] = partitions[$1] "," $2
      rest[$1] = $3 "|" $4 "|" $5 "|" $6 "|" $7 "|" $8
    }
    END {
      for (node in rest) count[substr(partitions[node], 2) "|" rest[node]]++
      for (row in count) print count[row] "|" row
    }' | sort -t '|' -k 2 || exit

user=$(id -un)
section user
echo "$user"
section groups
id -Gn
section wishes
echo "${SALLOC_ACCOUNT:-${SBATCH_ACCOUNT-}}|${SALLOC_PARTITION:-${SBATCH_PARTITION-}}"
section reservations
scontrol --oneliner show reservation

accounting() { timeout 10 sacctmgr --noheader --parsable2 show "$@"; }
cluster=$(scontrol show config | sed -n 's/^ClusterName *= *//p')
section associations
accounting associations user="$user" cluster="$cluster" format=account,qos,defaultqos,maxwall || exit 0
section default
accounting user "$user" format=defaultaccount
section qos
accounting qos format=name,maxwall,flags,maxtres,maxtrespu
exit 0
