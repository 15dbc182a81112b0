/*
 * Programming models built on libpapers: shared objects, concurrent writes, messages, Fetch&Add
 * structures and job control. This header is the reference; papers.h gives the common rules.
 *
 * Ownership
 *   Every _alloc and _free call is collective, on the group that the object is made on. _alloc
 *   stores a handle, or NULL if it fails; if the members' sizes differ, all get PAPERS_EMISMATCH.
 *   _free frees the handle even if it fails, and ignores NULL. Free an object before closing its
 *   group, and not from a handler. Ranks are those of the group.
 *
 * Threads
 *   Shared objects, mailboxes, controls, loops and queues may be used by several threads at once,
 *   but not during _free. A lock's handle is one contender: one thread at a time may use it.
 *
 * Errors
 *   A bad argument gets PAPERS_EINVAL, and changes nothing. Any call can pass on the errors of the
 *   collective, cell and signal calls beneath it. The group's timeout limits every wait.
 *
 * Signals
 *   Shared objects, mailboxes, controls and gangs send signals, 8 bytes in each. Every node of the
 *   job, member or not, must take those now and then, as any poll, wait or collective call does,
 *   or else senders come to wait. Inside a handler a send only joins a queue, which moves on with
 *   this node's later polls and waits. So does what is left of a send after PAPERS_ETIMEDOUT or
 *   PAPERS_ECANCELED. A node that has no memory for what arrives gets PAPERS_ENOMEM from its
 *   later calls on that object.
 */
#ifndef PAPERS_MODELS_H
#define PAPERS_MODELS_H

#include "papers.h"

#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Past any of these, a call gets PAPERS_ELIMIT. */
#define PAPERS_MAX_CHANNELS 32    /* shared objects, mailboxes, controls and gangs on one node */
#define PAPERS_MAX_SHARED 1048576 /* bytes in a shared object */
#define PAPERS_MAX_MESSAGE 65536  /* bytes in one message, or in one write to a shared object */

/* ---- Shared objects: every member has a copy, which signals keep up to date ---- */

typedef struct papers_shared papers_shared_t;

/* The object starts as `size` bytes of 0. */
int papers_shared_alloc(papers_t *group, size_t size, papers_shared_t **shared);
int papers_shared_free(papers_shared_t *shared);

/*
 * Changes every copy. Each write is atomic, and all copies take all writes in one order. Outside a
 * handler, this node's copy has changed when the call returns. Up to 8 bytes cost one signal.
 */
int papers_shared_write(papers_shared_t *shared, size_t offset, const void *data, size_t size);

/*
 * Takes the signals that have come, and reads this node's copy, atomically. It sees every write
 * that returned before its writer entered a collective call that this node has finished.
 */
int papers_shared_read(papers_shared_t *shared, size_t offset, void *data, size_t size);

/*
 * Waits until this node's copy has every write that has returned on any node. Call it after taking
 * a lock that guards the object: on a cabled box, the lock can arrive ahead of the last holder's
 * writes. Costs one signal. Fails with PAPERS_ESTATE inside a handler.
 */
int papers_shared_sync(papers_shared_t *shared);

/* ---- Concurrent writes, as in a CRCW PRAM ---- */

/* What an element gets when several members write to it in one step. */
typedef enum {
    PAPERS_CRCW_COMMON,    /* their one value; if bits differ, all get PAPERS_EMISMATCH */
    PAPERS_CRCW_ARBITRARY, /* the value of one of them, the same in every copy */
    PAPERS_CRCW_PRIORITY   /* the value of the lowest rank */
} papers_crcw_t;

/*
 * Collective: one write step. `memory` is this member's copy of an array of `count` elements, fewer
 * than 2^32. Each member writes *value to the element `index` that it picks, or passes a NULL
 * `value` to sit the step out. Every copy takes all the writes; after an error it is unchanged.
 */
int papers_crcw_write(papers_t *group, void *memory, size_t count, papers_type_t type, size_t index,
                      const void *value, papers_crcw_t rule);

/*
 * The combining rule: an element is replaced by the reduction of the values written to it. `op` is
 * any that papers_reduce() takes for the type, except MINLOC and MAXLOC.
 */
int papers_crcw_combine(papers_t *group, void *memory, size_t count, papers_type_t type,
                        size_t index, const void *value, papers_op_t op);

/* ---- Messages ---- */

#define PAPERS_MAX_TAG 255
#define PAPERS_ANY (-1) /* as the sender or the tag to receive */

typedef struct papers_mailbox papers_mailbox_t;

typedef struct {
    size_t size;
    int sender;
    int tag;
} papers_envelope_t;

/*
 * Runs for each active message to this node, as a signal handler and under its rules, perhaps
 * before papers_mailbox_alloc() has returned. It may send. `data` is aligned for any 8-byte type,
 * and lasts until it returns.
 */
typedef void papers_message_fn(papers_mailbox_t *mailbox, const papers_envelope_t *envelope,
                               const void *data, void *context);

/* With a NULL `handler`, this node receives active messages as it does plain ones. */
int papers_mailbox_alloc(papers_t *group, papers_message_fn *handler, void *context,
                         papers_mailbox_t **mailbox);

/*
 * First runs every active message that is on its way, and those that they send in turn. Messages
 * that were never received are dropped.
 */
int papers_mailbox_free(papers_mailbox_t *mailbox);

/*
 * Send a copy of `data`, 0 bytes or more, to any member, this one included. One node's messages
 * arrive in the order sent. A send waits only for room in the box, and takes incoming messages
 * into this node's memory meanwhile, so nodes that flood each other cannot deadlock. It fails with
 * PAPERS_EDEAD or PAPERS_ELEFT if the receiver is known to have gone.
 */
int papers_send(papers_mailbox_t *mailbox, int receiver, int tag, const void *data, size_t size);
int papers_send_active(papers_mailbox_t *mailbox, int receiver, int tag, const void *data,
                       size_t size);

/*
 * Waits for the oldest message with this sender and tag, and takes it. `envelope` may be NULL. A
 * message longer than `capacity` stays where it is: the call fills in the envelope, and fails with
 * PAPERS_ELIMIT. While there is none, it fails with PAPERS_EDEAD or PAPERS_ELEFT if the sender has
 * gone (for PAPERS_ANY, if any member has), and with PAPERS_ESTATE inside a handler. The _try form
 * returns PAPERS_PENDING instead of all that.
 */
int papers_receive(papers_mailbox_t *mailbox, int sender, int tag, void *data, size_t capacity,
                   papers_envelope_t *envelope);
int papers_receive_try(papers_mailbox_t *mailbox, int sender, int tag, void *data, size_t capacity,
                       papers_envelope_t *envelope);

/*
 * ---- Structures on Fetch&Add ----
 *
 * They serve in order of arrival, so nobody starves, and a node that arrives cannot withdraw.
 * Hence a call that has to wait fails with
 *   PAPERS_EDEAD, PAPERS_ELEFT  if any member has gone without freeing the structure, since it may
 *                               have been the holder, or ahead in line;
 *   PAPERS_ESTATE               if a member gave up its place, by a timeout, by cancelling or by
 *                               freeing a lock that it held.
 * The structure is then good only for _free. None of them may be used in a handler that can run
 * while this node is in a call on the same one.
 */

/* A self-scheduled loop over 0 to count - 1, handed out `chunk` at a time. Takes 1 cell. */
typedef struct papers_loop papers_loop_t;

int papers_loop_alloc(papers_t *group, size_t count, size_t chunk, papers_loop_t **loop);

/* The loop's closing barrier. PAPERS_EDEAD means that a chunk may have been left undone. */
int papers_loop_free(papers_loop_t *loop);

/* Returns 1 and claims the iterations *first to *end - 1, or 0 when none are left, or an error. */
int papers_loop_next(papers_loop_t *loop, size_t *first, size_t *end);

/*
 * A fair lock, which is also a readers-writers lock: readers that arrive with no writer between
 * them hold it together. Takes 2 cells. With no contention, each call is one Fetch&Add.
 */
typedef struct papers_lock papers_lock_t;

int papers_lock_alloc(papers_t *group, papers_lock_t **lock);
int papers_lock_free(papers_lock_t *lock);

/* PAPERS_ESTATE for acquiring a lock that this node holds, or releasing one that it does not. */
int papers_lock_acquire(papers_lock_t *lock);      /* alone, or as the writer */
int papers_lock_acquire_read(papers_lock_t *lock); /* as a reader */
int papers_lock_release(papers_lock_t *lock);

/* Returns how many members hold the lock or are in line for it, or an error. */
int papers_lock_contenders(papers_lock_t *lock);

/* A bounded first-in, first-out queue, with no critical section. Takes 2 * capacity + 3 cells. */
typedef struct papers_queue papers_queue_t;

int papers_queue_alloc(papers_t *group, size_t capacity, papers_queue_t **queue);
int papers_queue_free(papers_queue_t *queue);

/* These wait while the queue is full, or empty. */
int papers_queue_put(papers_queue_t *queue, int64_t item);
int papers_queue_get(papers_queue_t *queue, int64_t *item);

/* These return PAPERS_PENDING where the others would wait, and take no place in line. */
int papers_queue_put_try(papers_queue_t *queue, int64_t item);
int papers_queue_get_try(papers_queue_t *queue, int64_t *item);

/*
 * Dimitrovsky's group lock. One party of members is inside at a time. Those that come meanwhile
 * wait, and enter together as the next party once the last of this one has left. Takes 2 cells.
 * A call out of turn, such as a second join, gets PAPERS_ESTATE.
 */
typedef struct papers_group_lock papers_group_lock_t;

int papers_group_lock_alloc(papers_t *group, papers_group_lock_t **lock);
int papers_group_lock_free(papers_group_lock_t *lock);

/* Waits to enter. Returns the party's number, which counts from 1 modulo 2^24, or an error. */
int papers_group_lock_join(papers_group_lock_t *lock);

/* Waits until each of the party has called this too, or has left. It can be used again. */
int papers_group_lock_barrier(papers_group_lock_t *lock);
int papers_group_lock_leave(papers_group_lock_t *lock);

/* Returns how many members are waiting to enter, or an error. */
int papers_group_lock_waiting(papers_group_lock_t *lock);

/* ---- Job control ---- */

typedef struct papers_control papers_control_t;

int papers_control_alloc(papers_t *group, papers_control_t **control);

/* After an abort, it does not wait for the others. An attached process is not left stopped. */
int papers_control_free(papers_control_t *control);

/*
 * Any member may give these orders, and all members take them in one order. An abort is final.
 * Stop returns once every living node of the job has taken it. If a member of the group had gone
 * before, it then gives PAPERS_EDEAD or PAPERS_ELEFT.
 */
int papers_control_stop(papers_control_t *control);
int papers_control_continue(papers_control_t *control);
int papers_control_abort(papers_control_t *control, int status);

/*
 * Where this node obeys. It costs one poll while the job runs, and waits while it is stopped,
 * failing with PAPERS_EDEAD or PAPERS_ELEFT if a member goes meanwhile. After an abort it fails
 * with PAPERS_ECANCELED, stores the abort's status unless `status` is NULL, and
 * papers_error_ranks() names the node that gave the order.
 */
int papers_control_check(papers_control_t *control, int *status);

/*
 * Makes an abort end this node's other waits too, such as a barrier, with PAPERS_ECANCELED:
 *     papers_set_progress(group, papers_control_progress, control);
 * Remove it before freeing the control.
 */
int papers_control_progress(void *control);

/*
 * Puts another process, which need know nothing of PAPERS, under the control: as this node takes
 * each order, it sends that process SIGSTOP, SIGCONT or SIGKILL, and to its process group if it
 * leads one. It replaces the last; 0 attaches none. Detach a child before reaping it. Fails with
 * PAPERS_ESYS if the process cannot be signalled.
 */
int papers_control_attach(papers_control_t *control, pid_t process);

/* ---- Gang scheduling ---- */

/*
 * Collective. Runs `count` jobs in turns of `slice` real seconds, until all have ended. Job j is
 * made of each member's child process jobs[j], with its process group if it leads one. A turn ends
 * by a signal, and the next starts only once every member's child has stopped, so a job's
 * processes run together, and never beside another job's. Children should stop themselves before
 * they start work, since they run freely until this call.
 *
 * It reaps the children, and stores each wait status in `statuses`. After an error, a child that
 * has not ended has the status -1, and is left running for the caller to reap. PAPERS_ESYS means
 * that a process is not this one's child.
 */
int papers_gang_run(papers_t *group, const pid_t *jobs, int count, double slice, int *statuses);

#ifdef __cplusplus
}
#endif

#endif
