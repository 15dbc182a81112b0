/* What the files of the extension module, papers._core, share. */
#ifndef LIBPAPERS_PYTHON_EXTENSION_H
#define LIBPAPERS_PYTHON_EXTENSION_H

#define Py_LIMITED_API 0x030B0000 /* the first with the buffer protocol */
/* Use no format with #: built with the headers of 3.13, it fails on 3.11. */
#include <Python.h>

#include "papers.h"

#include <stdbool.h>
#include <string.h>

/* The GIL guards every field. */
struct handle {
    PyObject base;
    papers_t *group; /* NULL once closed */
    int rank, size;
    int calls;            /* under way; the last one to end carries out a close */
    bool in_collective;   /* one of them is collective */
    unsigned long holder; /* the thread that is between the steps of one Python call, or 0 */
    _Atomic bool closing; /* waits read this without the GIL */
};

/* One call into the library. */
struct call {
    struct handle *handle; /* NULL while the job is being opened */
    bool collective;
    PyThreadState *thread; /* NULL while it has the GIL */
    struct call *outer;    /* handlers make calls inside calls */
    double next_look;      /* when Python's own signal handlers get their next turn */
    struct {
        PyObject *type, *value, *traceback;
    } raised; /* by a handler of either kind */
};

/*
 * A BRIEF call is collective, and often over sooner than the GIL could change hands, so it keeps
 * the GIL until the library begins to wait. It must take no lock that is held around a handler.
 */
enum manner { ALONE, COLLECTIVE, BRIEF };

/* Releases the GIL; or gives false, with an exception, if the handle cannot be used now. */
bool call_begin(struct call *call, struct handle *handle, enum manner manner);

/* Takes the GIL back. Gives false, with an exception, if `status` is a failure or a handler raised.
 */
bool call_end(struct call *call, int status);

/* True if `expression`, a call into the library, succeeded. It needs a `struct call call`. */
#define CALL(handle, manner, expression)                                                           \
    (call_begin(&call, handle, manner) && call_end(&call, expression))

int call_progress(void *unused);
void call_handler(const papers_signal_t *signal, void *unused);

/* Raises the papers.Error for a code, and gives NULL. */
PyObject *raise_error(int code, const char *message);

bool handle_is_usable(struct handle *handle, enum manner manner);
void handle_close(struct handle *handle);

/* Takes over `group`, and gives a new object of `type`; or None for NULL. */
PyObject *handle_new(PyTypeObject *type, papers_t *group);

/* Not Py_RETURN_NONE, which newer headers define in a way that 3.11 cannot run. */
static inline PyObject *none_if(bool succeeded)
{
    return succeeded ? Py_NewRef(Py_None) : NULL;
}

#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* The methods of a handle that other files hold. */
PyObject *handle_barrier(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *names);
PyObject *handle_reduce(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *names);
PyObject *handle_barrier_timeout(PyObject *self, PyObject *args);
PyObject *handle_of_word(PyObject *self, PyObject *args);
PyObject *handle_of_vectors(PyObject *self, PyObject *args);
PyObject *handle_cells(PyObject *self, PyObject *args);

extern PyType_Spec handle_spec, cells_spec;
extern PyTypeObject *cells_type;

#endif
