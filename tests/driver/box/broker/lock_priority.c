/* Who gets a cable's lock next, with three handles on one segment. */
#include "driver/box/broker/cable_state.h"
#include "tests/tap.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

int main(void)
{
    static struct cable broker, rank, other;
    int segment = memfd_create("cable", MFD_CLOEXEC), sockets[2];

    if (ftruncate(segment, sizeof(struct cable_segment)) || cable_map(&broker, segment, BROKER) ||
        cable_map(&rank, segment, 0) || cable_map(&other, segment, 1) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets))
        return 1;

    lock_take(&rank, 0);
    lock_reserve(&broker);
    check(!lock_take(&broker, 0) && lock_commit(&rank) == 0 && lock_release(&rank),
          "a rank finishes its work, though the broker has reserved the lock");
    check(!lock_take(&rank, 0) && !lock_take(&other, MILLISECOND), "then no rank gets it");
    check(lock_take(&broker, 0) && lock_release(&broker), "the broker does");
    check(lock_take(&other, 0) && lock_release(&other), "and after it the ranks again");

    lock_reserve(&broker);
    rank.broker = sockets[0];
    close(sockets[1]);
    lock_take_at_last(&rank);
    lock_release(&rank);
    check(lock_take(&other, 0) && other.state->failure == PAPERS_EBOX,
          "a broker that dies with the lock reserved fails the cable, and hangs nobody");
    return done_testing();
}
