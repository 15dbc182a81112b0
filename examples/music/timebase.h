/* The host's own clock, in seconds. */
#ifndef EXAMPLES_MUSIC_TIMEBASE_H
#define EXAMPLES_MUSIC_TIMEBASE_H

double host_time(void);
void host_sleep(double seconds);

#endif
