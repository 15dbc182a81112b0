# shellcheck shell=bash
# Three real programs from Debian, built for Open MPI: LAMMPS's examples melt and peptide, and
# GROMACS on a box of water. They run in the current folder.
# shellcheck disable=SC2034
programs=(melt peptide water)
export OMP_NUM_THREADS=1 GMX_MAXBACKUP=-1

# prepare_programs STEPS: the water box has 1,728 molecules, and runs for that many steps.
prepare_programs() {
    local examples=/usr/share/lammps/examples
    cp "$examples/melt/in.melt" "$examples"/peptide/{in,data}.peptide . || return
    printf '%s\n' '#include "oplsaa.ff/forcefield.itp"' '#include "oplsaa.ff/spce.itp"' \
        '[ system ]' water '[ molecules ]' 'SOL 1728' >water.top
    printf '%s\n' "nsteps = $1" 'dt = 0.002' 'coulombtype = PME' 'rcoulomb = 0.9' 'rvdw = 0.9' \
        'tcoupl = v-rescale' 'tc-grps = System' 'tau-t = 0.1' 'ref-t = 300' 'ld-seed = 1' \
        'gen-vel = yes' 'gen-temp = 300' 'gen-seed = 1' 'nstlog = 100' >water.mdp
    gmx -quiet genconf -f /usr/share/gromacs/top/spc216.gro -nbox 2 2 2 -o water.gro &&
        gmx -quiet grompp -f water.mdp -c water.gro -p water.top -o water.tpr
}

# program_command PROGRAM: sets `command`. The program leaves its log in run.log.
program_command() {
    command=(lmp -in "in.$1" -log run.log -screen none)
    [[ $1 != water ]] || command=(gmx_mpi -quiet mdrun -s water.tpr -deffnm run -ntomp 1 -reprod)
}

# program_results PROGRAM: the energies and pressures in its log, one a line.
program_results() {
    if [[ $1 == water ]]; then
        sed -n '/Started mdrun/,/A V E R A G E S/p' run.log | grep -Eo -- '-?[0-9]\.[0-9]{5}e[-+][0-9]+'
    else
        sed -n '/^ *Step \|^---.* Step /,/^Loop time/p' run.log | grep -v 'CPU =\|^Loop\|^SHAKE' |
            grep -Eo -- '-?[0-9]+\.[0-9]+'
    fi
}

# Reads the table of --stats, and prints the percentage of the collectives within the size limit
# that the box took. Empty calls count against it.
offloaded_share() {
    awk '/^MPI_/ { for (i = 2; i <= NF; i++) { split($i, pair, "="); sum[pair[1]] += pair[2] } }
        END { within = sum["calls"] - sum["too-long"]
              printf "%.1f\n", within ? 100 * sum["offloaded"] / within : 0 }'
}
