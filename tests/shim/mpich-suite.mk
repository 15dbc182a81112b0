# Builds MPICH's test/mpi/coll from $(SOURCE) in the current folder, without its configure script.

CC := mpicc.mpich
CFLAGS := -O1 -w -I. -I$(SOURCE)/include -I$(SOURCE)/dtpools/include -Ibelow
FEATURES := HAVE_STDARG_H HAVE_STDINT_H HAVE_STDLIB_H HAVE_STRING_H HAVE_UNISTD_H HAVE_LONG_DOUBLE \
	HAVE_LONG_LONG HAVE__BOOL HAVE_FLOAT__COMPLEX HAVE_DOUBLE__COMPLEX HAVE_MPI_WIN_CREATE
SUPPORT := mtest.o mtest_common.o mtest_single.o \
	$(patsubst %.c,%.o,$(notdir $(wildcard $(SOURCE)/dtpools/src/*.c)))

vpath %.c $(SOURCE)/coll $(SOURCE)/util $(SOURCE)/dtpools/src
MAKEFLAGS += --no-builtin-rules
.SECONDARY:

mpitestconf.h:
	mkdir -p below
	touch dtpoolsconf.h
	printf '#define %s 1\n' $(FEATURES) >$@
	echo '#define THREAD_PACKAGE_NAME THREAD_PACKAGE_POSIX' >>$@

%.o: %.c | mpitestconf.h
	$(CC) $(CFLAGS) -c -o $@ $<

nb%.o: %.c | mpitestconf.h
	$(CC) $(CFLAGS) -DUSE_MTEST_NBC -c -o $@ $<

# As shipped, this one runs for minutes on two cores.
nonblocking3.o: nonblocking3.c | mpitestconf.h
	sed 's/^\(#define MAIN_ITERATIONS\) .*/\1 4000/' $< | $(CC) $(CFLAGS) -x c -c -o $@ -

%.test: %.o $(SUPPORT)
	$(CC) -o $@ $^ -lm
