/*
 * The wire barrier, as in firmware/rp2040/barrier.c. Each wire changes on its own, in any order.
 * Any one wire may lie, at any time and for any time. Instead, one node's wires may come loose
 * one by one. Before it arrives a node may write a frame, in which STROBE moves. Checked: nobody
 * leaves a barrier that another has not entered.
 *
 * BREAK_UP and BREAK_DOWN each leave out the second wire, and BREAK_HOLD lets a frame not hold the
 * barrier back, so that the test can see the check fail.
 */
#define NODES 2
#define ROUNDS 3

bit arrive[NODES], strobe[NODES], release[NODES], reply[NODES] = 1;
byte entered[NODES];
bool holding[NODES];

mtype = { ARRIVE, STROBE, RELEASE, REPLY, UNPLUGGED };
mtype liar; /* on node 0's cable */
bool lying, arrive_loose, strobe_loose;

#define HEARD(wire, name, n) (wire[n] ^ (n == 0 && lying && liar == name))
#define ARRIVE_AT(n) (n == 0 && arrive_loose -> 0 : HEARD(arrive, ARRIVE, n))
#define STROBE_AT(n) (n == 0 && strobe_loose -> 1 : HEARD(strobe, STROBE, n))
#ifdef BREAK_UP
#define ARRIVED(n) (ARRIVE_AT(n) == phase)
#else
#define ARRIVED(n) (ARRIVE_AT(n) == phase && STROBE_AT(n) == phase)
#endif

active [NODES] proctype node()
{
    bit phase;

    do
    :: entered[_pid] == ROUNDS -> break
    :: entered[_pid] < ROUNDS ->
#ifndef BREAK_HOLD
        holding[_pid] = true;
#endif
        strobe[_pid] = !phase;
        strobe[_pid] = phase;
        holding[_pid] = false
    :: entered[_pid] < ROUNDS ->
        entered[_pid]++;
        phase = !phase;
        if
        :: arrive[_pid] = phase; strobe[_pid] = phase
        :: strobe[_pid] = phase; arrive[_pid] = phase
        fi;
end:
#ifdef BREAK_DOWN
        HEARD(release, RELEASE, _pid) == phase;
#else
        HEARD(release, RELEASE, _pid) == phase && HEARD(reply, REPLY, _pid) != phase;
#endif
        assert(entered[1 - _pid] >= entered[_pid])
    od
}

active proctype box()
{
    bit phase = 1;

end:
    do
    :: ARRIVED(0) && ARRIVED(1) && !holding[0] && !holding[1] ->
        do
        :: release[0] != phase -> release[0] = phase
        :: release[1] != phase -> release[1] = phase
        :: reply[0] == phase -> reply[0] = !phase
        :: reply[1] == phase -> reply[1] = !phase
        :: else -> break
        od;
        phase = !phase
    od
}

active proctype cable()
{
    if
    :: liar = ARRIVE
    :: liar = STROBE
    :: liar = RELEASE
    :: liar = REPLY
    :: liar = UNPLUGGED
    fi;
end:
    do
    :: liar != UNPLUGGED -> lying = !lying
    :: liar == UNPLUGGED && !arrive_loose -> arrive_loose = true
    :: liar == UNPLUGGED && !strobe_loose -> strobe_loose = true
    od
}
