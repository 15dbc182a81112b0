/*
 * Reading users' files, with libcsv and Jansson. A build without those has readers_missing.c
 * instead. Each function complains of a bad file, and gives an exit status.
 */
#ifndef CLI_READERS_READERS_H
#define CLI_READERS_READERS_H

struct results;
struct trace;

/* Adds what a CSV or JSON file holds. */
int results_load(struct results *set, const char *name);

/* Adds one file's events. */
int trace_load(struct trace *trace, const char *name);

#endif
