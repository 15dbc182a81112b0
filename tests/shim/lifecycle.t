#!/bin/bash
# However MPI starts and ends, a program does under the shim what it does without.
. tests/shim/mpi.sh
export PAPERS_MPI_LIMIT=4096 OMPI_MCA_btl_tcp_if_include=lo
time_limit=30

# Hydra may run the ranks' lines together.
said() { [[ $(grep -Eoa -- "$2" <<<"$output" | wc -l) == "$1" ]]; }
finished() { [[ $status == 0 ]] && said "$1" finished; }
on_box() { finished "$1" && said 1 'total offloaded=[1-9]'; }
aside() { finished "$1" && said 1 "using plain MPI: $2" && said 1 'total offloaded=0 '; }
without() { aside "$1" "rank $2 .* through the shim"; }
refused() { ((status != 0 && status != 124)) && matches "$output" "error: $1"; }
is_mpich_4_2() { [[ $mpi == mpich ]] && matches "$(mpichversion)" 'Version:\s+4\.2\.'; }

some_ranks() {
    run launch 1 "$program" plain : -n 2 "${shim[@]}" plain
    check "$mpi: rank 0 has no shim" without 3 0
    run launch 1 "${shim[@]}" plain : -n 1 "$program" plain : -n 1 "${late[@]}" "${shim[@]}" plain
    check "  rank 1 has none, and rank 2 is late" without 3 1
    run launch 1 "${shim[@]}" plain : -n 1 "${late[@]}" "${shim[@]}" plain
    check "  a late rank is not taken to have none" on_box 2
    run launch 1 papers mpi --strict "$program" plain : -n 1 "$program" plain
    check "  --strict fails" refused 'rank 1 .* through the shim'
}

# several_hosts LAUNCHER...: it puts ranks 0 and 1 on different hosts.
several_hosts() {
    run "$@" -n 1 "${shim[@]}" plain : -n 1 "$program" plain
    check "$mpi: on another host, a rank without the shim" without 2 1
    run "$@" -n 2 "${shim[@]}" plain
    check "  and one with it" aside 2 '.*several hosts'
}

hydra() {
    local hydra=(timeout 30 "$(mpi_program mpiexec)")
    several_hosts "${hydra[@]}" -launcher fork -hosts 127.0.0.1,127.0.0.2
    run "${hydra[@]}" -pmi-port -n 1 "${shim[@]}" plain : -n 1 "$program" plain
    check "$mpi: -pmi-port, and a rank without the shim" without 2 1
    run "${hydra[@]}" -pmi-port -n 2 "${shim[@]}" plain
    check "  and with it" on_box 2
    if is_mpich_4_2; then
        check "$mpi: fault tolerance # SKIP with it, this MPICH fails an assertion in any long wait" true
        return
    fi
    run launch 2 -genv MPIR_CVAR_ENABLE_FT 1 "${shim[@]}" plain
    check "$mpi: fault tolerance is left to MPI" aside 2 '.*ULFM'
}

sessions() {
    run launch 2 "${shim[@]}" session_first
    check "$mpi: a session before MPI_Init" on_box 2
    run launch 1 "${shim[@]}" session_first : -n 1 "$program" session_first
    check "  and a rank without the shim" without 2 1
    run launch 2 "${shim[@]}" session_communicator_first
    check "  and one that has made a communicator" aside 2 '.*session'
    run launch 2 "${shim[@]}" session_threads
    check "$mpi: a session's threads beside MPI_Init" on_box 2
    counts MPI_Allreduce 2 8 session=8
}

spawns() {
    local -x OMPI_MCA_btl=self,vader,tcp
    run launch 2 "${shim[@]}" spawns "$program" spawns
    check "$mpi: spawned ranks without the shim" on_box 4
    run launch 2 "$program" spawns "$BUILD/bin/papers" mpi "$program" spawns
    check "  and only they with it" on_box 4
}

revocation() {
    run launch 2 --with-ft ulfm "${shim[@]}" one_revokes
    check "$mpi: a revocation ends another rank's call" aside 2 '.*ULFM'
    run launch 2 "${shim[@]}" all_revoke
    check "  and the rank's own, without fault tolerance" on_box 2
    counts MPI_Allreduce 4 4 revoked=4
}

# Open MPI's daemons on two hosts, which are names in a network namespace with no way out.
prrte_hosts() {
    unshare -rn ip link add v0 type veth 2>/dev/null || return 0
    several_hosts timeout 30 unshare -rn tests/shim/lifecycle/two-hosts "$scratch" "$(mpi_program mpiexec)"
}

late=(sh -c 'sleep 0.3; exec "$@"' late)
for mpi in "${mpis[@]}"; do
    program=$scratch/$mpi
    shim=(papers mpi "$program")
    mpi_cc -pthread -o "$program" tests/shim/lifecycle/starts_and_ends.c

    some_ranks
    [[ $mpi != *mpich ]] || hydra
    PAPERS_TRACE=$scratch/$mpi.json run launch 2 "${shim[@]}" self_callback
    check "$mpi: collectives in a callback of MPI_Finalize" on_box 2
    for scene in aborts exits; do
        run launch 2 "${shim[@]}" "$scene"
        if [[ $scene == exits ]] && is_mpich_4_2; then
            check "$mpi: a rank that exits # SKIP this Hydra loses statuses (MPICH's issue 7057)" true
        else
            check "$mpi: a rank that $scene sets the job's status" test "$status" = 42
        fi
        check "  and no other reports it" said 0 papers-mpi
    done

    # Debian's MPIs cannot do these.
    [[ $mpi == conda-* ]] || continue
    sessions
    spawns
    [[ $mpi == *mpich ]] || { revocation && prrte_hosts; }
done

mpi=${mpis[0]} shim=(papers mpi "$scratch/$mpi")
run timeout 30 "${shim[@]}" plain
check "$mpi: with no launcher" on_box 1
PAPERS_MPI_STATS=$'Yes\r' PAPERS_MPI_STRICT='on ' PAPERS_MPI_ATOMICS=false PAPERS_MPI_LIMIT=4k \
    PAPERS_BOX='SHM ' run launch 2 "${shim[@]}" plain
check "settings as people type them" on_box 2
done_testing
