/* Calls made without the GIL: what may end them, and how their failures become exceptions. */
#include "extension.h"

#include <sys/syscall.h>
#include <unistd.h>

#define LOOK_INTERVAL 0.05 /* seconds */

static _Thread_local struct call *current;

static PyObject *raise_blaming(int code, const char *message, const int *ranks, int count)
{
    /* Copied first: any Python code may fail in the library again, and replace the message. */
    PyObject *text = PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "replace");
    PyObject *blamed =
        text ? PyBytes_FromStringAndSize((const char *)ranks, count * (Py_ssize_t)sizeof *ranks)
             : NULL;
    PyObject *errors = blamed ? PyImport_ImportModule("papers._errors") : NULL;
    PyObject *error =
        errors ? PyObject_CallMethod(errors, "error_for", "iOO", code, text, blamed) : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(errors);
    Py_XDECREF(blamed);
    Py_XDECREF(text);
    return NULL;
}

PyObject *raise_error(int code, const char *message)
{
    return raise_blaming(code, message, NULL, 0);
}

static __attribute__((cold, noinline)) void raise_failure(const struct call *call, int status)
{
    int ranks[PAPERS_MAX_NODES];
    if (call->raised.type)
        PyErr_Restore(call->raised.type, call->raised.value, call->raised.traceback);
    else if (status == PAPERS_ECANCELED && PyErr_CheckSignals() < 0)
        return;
    else if (status == PAPERS_ECANCELED && call->handle && call->handle->closing)
        raise_error(status, "the group was closed during the wait");
    else
        raise_blaming(status, papers_strerror(status), ranks,
                      papers_error_ranks(ranks, PAPERS_MAX_NODES));
}

bool handle_is_usable(struct handle *handle, enum manner manner)
{
    if (handle->closing || !handle->group)
        return raise_error(PAPERS_ESTATE, "the group is closed");
    if (manner != ALONE && (handle->in_collective ||
                            (handle->holder && handle->holder != PyThread_get_thread_ident())))
        return raise_error(PAPERS_ESTATE,
                           "this node is already in a collective call on the group: a handler "
                           "must not make one, and each thread needs a group of its own");
    return true;
}

void handle_close(struct handle *handle)
{
    handle->closing = true;
    if (handle->calls > 0 || !handle->group)
        return;
    papers_t *group = handle->group;
    handle->group = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    papers_close(group);
    PyEval_RestoreThread(thread);
}

bool call_begin(struct call *call, struct handle *handle, enum manner manner)
{
    if (handle) {
        if (!handle_is_usable(handle, manner))
            return false;
        handle->calls++;
        handle->in_collective |= manner != ALONE;
    }
    *call = (struct call){.handle = handle, .collective = manner != ALONE, .outer = current};
    current = call;
    if (manner != BRIEF)
        call->thread = PyEval_SaveThread();
    return true;
}

static void enter_python(struct call *call)
{
    if (call->thread)
        PyEval_RestoreThread(call->thread);
}

bool call_end(struct call *call, int status)
{
    enter_python(call);
    current = call->outer;
    bool failed = status < 0 || call->raised.type;
    if (failed)
        raise_failure(call, status);
    struct handle *handle = call->handle;
    if (handle) {
        /* The others go on to the next step of their Python call, and this node will not. */
        if (failed && status >= 0 && call->collective && handle->holder)
            handle->closing = true;
        handle->calls--;
        handle->in_collective &= !call->collective;
        if (handle->closing)
            handle_close(handle);
    }
    return !failed;
}

/* Keeps the exception for the end of the call, and gives the GIL up again. */
static void leave_python(struct call *call)
{
    if (PyErr_Occurred() && call->raised.type)
        PyErr_WriteUnraisable((PyObject *)call->handle);
    else if (PyErr_Occurred())
        PyErr_Fetch(&call->raised.type, &call->raised.value, &call->raised.traceback);
    call->thread = PyEval_SaveThread();
}

/* Python's signal handlers run during a wait, as in time.sleep(), and one that raises ends it. */
int call_progress(void *unused)
{
    (void)unused;
    struct call *call = current;
    if (!call)
        return 0;
    if (!call->thread)
        call->thread = PyEval_SaveThread();
    double now = papers_time(NULL);
    if (call->next_look == 0)
        call->next_look = now + LOOK_INTERVAL;
    if (now >= call->next_look) {
        call->next_look = now + LOOK_INTERVAL;
        /* Only the main thread runs them. Another could be ended here, as Python exits. */
        if (syscall(SYS_gettid) == getpid()) {
            enter_python(call);
            PyErr_CheckSignals();
            leave_python(call);
        }
    }
    return call->raised.type || (call->handle && call->handle->closing) ? -1 : 0;
}

/* Every handle of a job knows its handlers, so the library holds no reference to Python's. */
void call_handler(const papers_signal_t *signal, void *unused)
{
    (void)unused;
    struct call *call = current;
    enter_python(call);
    Py_XDECREF(PyObject_CallMethod((PyObject *)call->handle, "_dispatch", "IKiK", signal->code,
                                   (unsigned long long)signal->value, signal->sender,
                                   (unsigned long long)signal->sequence));
    leave_python(call);
}
