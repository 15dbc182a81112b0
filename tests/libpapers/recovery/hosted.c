/*
 * "hosted NODES SEED COMMAND..." runs a job on a tree of engines in this process, which is far
 * faster than the emulator. Each node gets a socket as its cable: see hosted_driver.c.
 */
#include "tests/driver/conformance/suite.h"
#include "tests/firmware/engine/cluster.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void set_number(const char *name, int number)
{
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    REQUIRE(setenv(name, text, 1) == 0);
}

static int launch(int rank, char **command)
{
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0);
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        set_number("PAPERS_RANK", rank);
        REQUIRE(dup2(ends[1], STDIN_FILENO) == STDIN_FILENO);
        execvp(command[0], command);
        FAIL("cannot run %s", command[0]);
    }
    close(ends[1]);
    return ends[0];
}

/* Carries a message each way. Once the node has ended, it pulls the cable. */
static void carry(struct transport *port, struct pollfd *node)
{
    uint8_t message[ENGINE_MESSAGE_MAX];
    int length = node->revents & POLLOUT ? port->ops->receive(port, message, false) : 0;
    if (length > 0)
        send(node->fd, message, (size_t)length, MSG_NOSIGNAL);
    if (!(node->revents & (POLLIN | POLLHUP)))
        return;
    ssize_t got = recv(node->fd, message, sizeof message, 0);
    if (got > 0) {
        port->ops->send(port, message, (size_t)got, 0);
    } else if (got == 0) {
        port->ops->close(port);
        close(node->fd);
        node->fd = -1;
    }
}

int main(int argc, char **argv)
{
    REQUIRE(argc > 3);
    int size = (int)strtol(argv[1], NULL, 10);
    struct cluster *cluster = cluster_new(size, strtoull(argv[2], NULL, 10));
    struct pollfd *nodes = allocate((size_t)size * sizeof *nodes);

    set_number("PAPERS_SIZE", size);
    REQUIRE(setenv("PAPERS_BOX", "hosted", 1) == 0);
    for (int cable = 0; cable < size; cable++) {
        cluster_connect(cluster, cable);
        nodes[cable].fd = launch(cable, argv + 3);
    }
    for (int running = size; running > 0;) {
        /* Some messages between boxes are left behind, for later ones to meet. */
        uint64_t before = cluster->activity;
        cluster_step(cluster, 70);
        if (cluster->activity == before)
            cluster_step(cluster, 100);
        for (int i = 0; i < size; i++) {
            const struct cable *cable = &cluster->cables[i];
            bool has_message = engine_pending(&cable->board->engine) >> cable->port & 1;
            nodes[i].events = (short)(POLLIN | (has_message ? POLLOUT : 0));
        }
        poll(nodes, (nfds_t)size, cluster->activity == before ? -1 : 0);
        running = 0;
        for (int i = 0; i < size; i++) {
            carry(&cluster->cables[i].transport, &nodes[i]);
            running += nodes[i].fd >= 0;
        }
    }
    while (wait(NULL) > 0)
        continue;
    free(nodes);
    cluster_free(cluster);
    return 0;
}
