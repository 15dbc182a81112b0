/* A member of libpapers.a by itself, so that `make install` can replace it. */
#include "installed.h"

#ifndef ARCHIVE_FOLDER
#define ARCHIVE_FOLDER ""
#endif

const char papers_archive_folder[] = ARCHIVE_FOLDER;
