#!/bin/bash
# Tests two nodes together: sbatch selftest.sbatch IMAGE.sif [SELF-TEST OPTION]...
# The job's exit status is the verdict, and its output is the report.
#SBATCH --job-name=bundle-selftest
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=00:15:00
set -eu

image=${1:?usage: sbatch selftest.sbatch IMAGE.sif [SELF-TEST OPTION]...}
shift

# No --cleanenv: the self-test finds its rank and the first node in Slurm's variables.
# With enroot and pyxis: srun --container-image=IMAGE.sqfs bundle-selftest ...
srun apptainer exec --nv "$image" bundle-selftest \
    --timeout 120 --junit "selftest-$SLURM_JOB_ID.xml" "$@"
