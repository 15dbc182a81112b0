/* The store of MPICH's launcher. MPICH hides its PMI client, so this speaks PMI-1 on its socket. */
#include "discovery.h"

#include "driver/os/hydra_version.h"

#include <errno.h>
#include <netdb.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LINE_BYTES = 1024 };

static int hydra = -1;
static bool by_port, announced;

/*
 * There MPICH 5's ranks meet in shared memory, with no barrier to make an older Hydra deliver the
 * keys. A published name needs none, but costs more to look up.
 */
static bool on_one_host;

static char reply[LINE_BYTES], store[256];

/* A byte at a time, since what follows is MPI's. */
static bool read_reply(void)
{
    size_t length = 0;
    while (length < sizeof reply - 1 && TEMP_FAILURE_RETRY(recv(hydra, &reply[length], 1, 0)) == 1)
        if (reply[length++] == '\n')
            break;
    reply[length] = '\0';
    return length > 0;
}

__attribute__((format(printf, 1, 2))) static bool request(const char *format, ...)
{
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    return TEMP_FAILURE_RETRY(send(hydra, line, (size_t)length, MSG_NOSIGNAL)) == length &&
           read_reply();
}

static bool reply_field(const char *prefix, char value[256])
{
    const char *field = strstr(reply, prefix);
    return field && sscanf(field + strlen(prefix), "%255s", value) == 1;
}

static int connect_to(const char *address)
{
    char host[256], port[16];
    struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM}, *found;
    if (sscanf(address, "%255[^:]:%15s", host, port) != 2 ||
        getaddrinfo(host, port, &hints, &found) != 0)
        return -1;
    int connection = socket(AF_INET, SOCK_STREAM, 0);
    if (connection >= 0 && connect(connection, found->ai_addr, found->ai_addrlen) != 0) {
        close(connection);
        connection = -1;
    }
    freeaddrinfo(found);
    return connection;
}

/* Under -pmi-port a rank has one connection to make, so MPI is handed this one. */
static void connect_for_mpi(const char *address, const char *id)
{
    char size[256], rank[256], descriptor[16];
    hydra = connect_to(address);
    by_port = request("cmd=initack pmiid=%.16s\n", id) && read_reply() &&
              reply_field("size=", size) && read_reply() && reply_field("rank=", rank) &&
              read_reply();
    if (!by_port)
        return;
    snprintf(descriptor, sizeof descriptor, "%d", hydra);
    setenv("PMI_FD", descriptor, 1);
    setenv("PMI_SIZE", size, 1);
    setenv("PMI_RANK", rank, 1);
}

static void announce(void)
{
    if (announced || !hydra_mpich_version())
        return;
    const char *descriptor = getenv("PMI_FD"), *port = getenv("PMI_PORT"), *id = getenv("PMI_ID");
    if (descriptor)
        hydra = (int)strtol(descriptor, NULL, 10);
    else if (port && id)
        connect_for_mpi(port, id);
    const char *rank = getenv("PMI_RANK");
    const char *size = getenv("PMI_SIZE"), *neighbours = getenv("MPI_LOCALNRANKS");
    on_one_host = size && neighbours && strcmp(size, neighbours) == 0;
    /* The first init on a host empties its cache, so MPI's must not be the first. */
    announced =
        rank && request("cmd=init pmi_version=1 pmi_subversion=1\n") &&
        request("cmd=get_my_kvsname\n") && reply_field("kvsname=", store) &&
        request("cmd=put kvsname=%s key=" DISCOVERY_KEY "-%.16s value=1\n", store, rank) &&
        (!on_one_host ||
         request("cmd=publish_name service=" DISCOVERY_KEY "-%s-%.16s port=1\n", store, rank));
}

static bool has(int rank)
{
    if (request("cmd=get kvsname=%s key=" DISCOVERY_KEY "-%d\n", store, rank) &&
        strstr(reply, " value=1"))
        return true;
    return on_one_host &&
           request("cmd=lookup_name service=" DISCOVERY_KEY "-%s-%d\n", store, rank) &&
           strstr(reply, " port=1");
}

/* MPI has read the variables by now, and the program must not see them. */
static bool is_in_use(void)
{
    if (by_port) {
        unsetenv("PMI_FD");
        unsetenv("PMI_SIZE");
        unsetenv("PMI_RANK");
    }
    return announced;
}

void hydra_meet(MPI_Comm everyone)
{
    if (!announced || on_one_host || hydra_mpich_version() >= 402)
        return;
    PMPI_Barrier(everyone); /* until now a rank may need another's MPI to make progress */
    request("cmd=barrier_in\n");
}

void hydra_abort(int status)
{
    if (announced)
        request("cmd=abort exitcode=%d\n", status);
}

const struct launcher_store hydra_store = {announce, is_in_use, has};
