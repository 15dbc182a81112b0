#ifndef CLI_REAPER_H
#define CLI_REAPER_H

/*
 * Ends every descendant of this process, which must be a subreaper: with SIGTERM, and with SIGKILL
 * for those that outlast it.
 */
void orphans_end(void);

#endif
