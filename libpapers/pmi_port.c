/* The handshake of the PMI-1 wire protocol, for a launcher that listens on a port. */
#include "pmi_port.h"

#include "driver/driver.h"
#include "driver/os/interrupt.h"
#include "driver/os/process.h"
#include "driver/os/value.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LINE_MAX_BYTES = 256 };

static bool has_peer_port(int descriptor, long long port)
{
    struct sockaddr_in peer = {0};
    socklen_t length = sizeof peer;
    return getpeername(descriptor, (struct sockaddr *)&peer, &length) == 0 &&
           peer.sin_family == AF_INET && ntohs(peer.sin_port) == port;
}

/* That of the program's MPI, or -1. After a second one, Hydra would no longer answer MPI. */
static int find_connection(long long port)
{
    DIR *folder = opendir("/proc/self/fd");
    int found = -1;
    for (const struct dirent *entry; folder && found < 0 && (entry = readdir(folder));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        found = has_peer_port(descriptor, port) ? descriptor : -1;
    }
    if (folder)
        closedir(folder);
    return found;
}

static int connect_to_server(const char *host, const char *port)
{
    const struct addrinfo wanted = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    const struct timeval patience = {.tv_sec = PMI_PATIENCE_S};
    struct addrinfo *server;
    int error = getaddrinfo(host, port, &wanted, &server);
    if (error)
        return fault_set(PAPERS_ESYS, "%s: %s", VALUE_SHOW(host), gai_strerror(error));
    int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0 ||
        setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
        TEMP_FAILURE_RETRY(connect(connection, server->ai_addr, server->ai_addrlen)) != 0) {
        error = fault_errno("cannot connect to %s:%s", VALUE_SHOW(host), port);
        if (connection >= 0)
            close(connection);
    }
    freeaddrinfo(server);
    return error ? error : connection;
}

static bool send_line(int connection, const char *line)
{
    return TEMP_FAILURE_RETRY(send(connection, line, strlen(line), MSG_NOSIGNAL)) > 0;
}

/* Reads one line, and no more. It must begin with `start`; *number, unless NULL, gets the rest. */
static bool expect_line(int connection, const char *start, int *number)
{
    char line[LINE_MAX_BYTES] = "", problem[VALUE_PROBLEM_MAX];
    for (size_t used = 0; used == 0 || line[used - 1] != '\n'; used++)
        if (used == sizeof line - 1 ||
            interrupt_await_input(connection, PMI_PATIENCE_S * 1000) != 1 ||
            recv(connection, line + used, 1, 0) != 1)
            return false;
    long long value = 0;
    if (strncmp(line, start, strlen(start)) != 0 ||
        (number && !value_integer(start, line + strlen(start), 0, INT_MAX, &value, problem)))
        return false;
    if (number)
        *number = (int)value;
    return true;
}

static bool shake_hands(int connection, int id, struct pmi_answer *answer)
{
    char greeting[LINE_MAX_BYTES];
    snprintf(greeting, sizeof greeting, "cmd=initack pmiid=%d\n", id);
    return send_line(connection, greeting) && expect_line(connection, "cmd=initack", NULL) &&
           expect_line(connection, "cmd=set size=", &answer->size) &&
           expect_line(connection, "cmd=set rank=", &answer->rank) &&
           expect_line(connection, "cmd=set debug=", NULL) && answer->size > 0;
}

/* Adds up the -n of each program on a command line; 0 if one has none. */
static int count_ranks(FILE *words)
{
    char *word = NULL;
    size_t capacity;
    long total = 0, part = 0;
    for (bool is_count = false; getdelim(&word, &capacity, '\0', words) > 0;) {
        part = is_count ? strtol(word, NULL, 10) : part;
        is_count = part == 0 && (strcmp(word, "-n") == 0 || strcmp(word, "-np") == 0);
        if (strcmp(word, ":") == 0 && part <= 0)
            break;
        if (strcmp(word, ":") == 0) {
            total += part;
            part = 0;
        }
    }
    free(word);
    return part > 0 && total + part <= INT_MAX ? (int)(total + part) : 0;
}

/* How many ranks were asked of the mpiexec that started Hydra's proxy on this host; else 0. */
static int ranks_asked_of_mpiexec(void)
{
    char line[PATH_MAX];
    pid_t proxy = getppid();
    while (proxy > 0 && !process_find_line(proxy, "comm", "hydra_pmi_proxy", line))
        proxy = process_parent(proxy);
    pid_t mpiexec = process_parent(proxy);
    if (!process_find_line(mpiexec, "comm", "mpiexec", line) &&
        !process_find_line(mpiexec, "comm", "mpirun", line))
        return 0;
    snprintf(line, sizeof line, "/proc/%d/cmdline", mpiexec);
    FILE *words = fopen(line, "re");
    int ranks = words ? count_ranks(words) : 0;
    if (words)
        fclose(words);
    return ranks;
}

int pmi_ask_port(const char *address, int id, int local_size, struct pmi_answer *answer)
{
    /* Several ranks on a host cannot ask, as explained below, but they may be the whole job. */
    if (local_size > 1 && ranks_asked_of_mpiexec() == local_size) {
        *answer = (struct pmi_answer){.rank = id, .size = local_size};
        return 0;
    }
    char host[NI_MAXHOST], problem[VALUE_PROBLEM_MAX];
    const char *colon = strrchr(address, ':');
    long long port = 0;
    if (!colon || !value_integer("the port", colon + 1, 1, UINT16_MAX, &port, problem))
        return fault_set(PAPERS_ECONFIG, "PMI_PORT is \"%s\", not HOST:PORT", VALUE_SHOW(address));
    snprintf(host, sizeof host, "%.*s", (int)(colon - address), address);

    int borrowed = find_connection(port);
    /* Hydra 5 remembers a closed connection, and takes a neighbour's later one for it. */
    if (borrowed < 0 && local_size > 1)
        return fault_set(PAPERS_ENOTSUP, "with -pmi-port on several hosts, it can be asked only by "
                                         "a rank that is alone on its host");
    int connection = borrowed >= 0 ? borrowed : connect_to_server(host, colon + 1);
    if (connection < 0)
        return connection;
    bool answered = shake_hands(connection, id, answer);
    if (borrowed < 0) {
        /* Hydra ends the job if a rank hangs up without this. */
        if (answered && send_line(connection, "cmd=finalize\n"))
            expect_line(connection, "cmd=finalize_ack", NULL);
        close(connection);
    }
    return answered ? 0
                    : fault_set(PAPERS_ESYS, "no PMI server answers at %s", VALUE_SHOW(address));
}
