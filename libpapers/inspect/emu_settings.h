#ifndef LIBPAPERS_INSPECT_EMU_SETTINGS_H
#define LIBPAPERS_INSPECT_EMU_SETTINGS_H

/* Gives a fault if the emulator of such a job would refuse the PAPERS_EMU_ variables. */
int emu_check_settings(const char *box, int nodes);

#endif
