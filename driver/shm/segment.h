/*
 * The file in /dev/shm behind a job. The kernel drops its locks when a process ends, however that
 * happens, so they tell who is alive: each node holds one for its rank. One more, segment_lock(),
 * orders joining, leaving and the allocation of cells. None is on the hot path.
 */
#ifndef DRIVER_SHM_SEGMENT_H
#define DRIVER_SHM_SEGMENT_H

#include "layout.h"

#define SEGMENT_FOLDER "/dev/shm"

struct segment_file {
    int descriptor; /* -1 when closed */
    char path[256]; /* empty for a job of one node, which needs no name */
    size_t mapped_bytes;
};

/*
 * Opens the job's file, making an empty one if need be, and takes the segment lock. With NULL for
 * the job it has no name. A suffix that starts with @ keeps a file apart from the virtual box's.
 */
int segment_open(struct segment_file *file, const char *job, const char *suffix);

/* Unmaps and closes it, which drops its locks. */
void segment_close(struct segment_file *file, struct segment *segment);

/* The same, under the segment lock. The last node to leave frees the name. */
void segment_leave(struct segment_file *file, struct segment *segment);

/* Sizes an empty file for the job. */
int segment_create(struct segment_file *file, int size);

/* Stores NULL if the file is empty. */
int segment_map(struct segment_file *file, struct segment **segment);

/* Backs a range with memory now, so that a full /dev/shm is an error and not a SIGBUS. */
bool segment_reserve(const struct segment_file *file, size_t offset, size_t bytes);

/* Frees the job's name for its next run. The caller holds the segment lock. */
void segment_unlink(const struct segment_file *file);

bool segment_try_lock(const struct segment_file *file);
int segment_lock(const struct segment_file *file);
void segment_unlock(const struct segment_file *file);

bool segment_claim_rank(const struct segment_file *file, int rank);

/* Whether another node holds this rank, or any rank. */
bool segment_rank_is_held(const struct segment_file *file, int rank);
bool segment_is_occupied(const struct segment_file *file);

/* Writes what the names of this user's segments start with, and gives its length. */
size_t segment_prefix(char *name, size_t capacity);

/* Removes this user's segments that no node holds. */
void segment_sweep(void);

#endif
