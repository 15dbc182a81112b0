/* papers._core.Handle, the base of papers.Group: its life, groups, signals and the clock. */
#include "extension.h"

#include <structmember.h>

PyObject *handle_new(PyTypeObject *type, papers_t *group)
{
    if (!group)
        return none_if(true);
    struct handle *handle = (struct handle *)PyType_GenericAlloc(type, 0);
    if (!handle) {
        papers_close(group);
        return NULL;
    }
    handle->group = group;
    handle->rank = papers_rank(group);
    handle->size = papers_size(group);
    return (PyObject *)handle;
}

static void dealloc(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    handle_close((struct handle *)self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF((PyObject *)type);
}

static PyObject *close_group(PyObject *self, PyObject *unused)
{
    (void)unused;
    handle_close((struct handle *)self);
    return none_if(true);
}

/* Keeps other threads' collective calls from coming between the steps of one Python call. */
static PyObject *hold(PyObject *self, PyObject *unused)
{
    (void)unused;
    struct handle *handle = (struct handle *)self;
    if (!handle_is_usable(handle, COLLECTIVE))
        return NULL;
    bool outermost = !handle->holder;
    handle->holder = PyThread_get_thread_ident();
    return PyBool_FromLong(outermost);
}

static PyObject *release(PyObject *self, PyObject *unused)
{
    (void)unused;
    ((struct handle *)self)->holder = 0;
    return none_if(true);
}

static PyObject *adopt(PyObject *parent, bool made, papers_t *part)
{
    if (made)
        return handle_new(Py_TYPE(parent), part);
    papers_close(part);
    return NULL;
}

static PyObject *split(PyObject *self, PyObject *args)
{
    struct handle *handle = (struct handle *)self;
    struct call call;
    int colour, key;
    papers_t *part = NULL;
    bool made = PyArg_ParseTuple(args, "ii", &colour, &key) &&
                CALL(handle, COLLECTIVE, papers_split(handle->group, colour, key, &part));
    return adopt(self, made, part);
}

static PyObject *subset(PyObject *self, PyObject *args)
{
    struct handle *handle = (struct handle *)self;
    struct call call;
    PyObject *flags;
    uint64_t mask[PAPERS_MASK_WORDS(PAPERS_MAX_NODES)] = {0};
    papers_t *part = NULL;
    if (!PyArg_ParseTuple(args, "S", &flags))
        return NULL;
    const char *bits = PyBytes_AsString(flags);
    for (int rank = 0; rank < PyBytes_Size(flags) && rank < handle->size; rank++)
        mask[rank / 64] |= (uint64_t)(bits[rank] != 0) << rank % 64;
    bool made = CALL(handle, COLLECTIVE, papers_subset(handle->group, mask, &part));
    return adopt(self, made, part);
}

static PyObject *job_rank(PyObject *self, PyObject *args)
{
    struct handle *handle = (struct handle *)self;
    struct call call;
    int rank;
    bool done = PyArg_ParseTuple(args, "i:job_rank", &rank) &&
                CALL(handle, ALONE, rank = papers_job_rank(handle->group, rank));
    return done ? PyLong_FromLong(rank) : NULL;
}

static PyObject *check_node(PyObject *self, PyObject *args)
{
    struct handle *handle = (struct handle *)self;
    struct call call;
    int rank;
    return none_if(PyArg_ParseTuple(args, "i", &rank) &&
                   CALL(handle, ALONE, papers_node_status(handle->group, rank)));
}

static PyObject *set_timeout(PyObject *self, PyObject *args)
{
    struct handle *handle = (struct handle *)self;
    double seconds;
    if (!PyArg_ParseTuple(args, "d", &seconds) || !handle_is_usable(handle, ALONE))
        return NULL;
    if (handle->calls > 0)
        return raise_error(PAPERS_ESTATE, "the timeout cannot change during a call on the group");
    int status = papers_set_timeout(handle->group, seconds);
    return status ? raise_error(status, papers_strerror(status)) : none_if(true);
}

/* ---- The clock ---- */

static PyObject *read_clock(PyObject *self, PyObject *unused)
{
    (void)unused;
    struct handle *handle = (struct handle *)self;
    struct call call;
    int64_t ns = 0;
    return CALL(handle, ALONE, papers_clock(handle->group, &ns)) ? PyLong_FromLongLong(ns) : NULL;
}

static PyObject *clock_status(PyObject *self, PyObject *unused)
{
    (void)unused;
    struct handle *handle = (struct handle *)self;
    struct call call;
    papers_clock_status_t status = {0};
    if (!CALL(handle, ALONE, papers_clock_status(handle->group, &status)))
        return NULL;
    return Py_BuildValue("LLLdd", (long long)status.time, (long long)status.error,
                         (long long)status.offset, status.drift, status.drift_error);
}

static PyObject *sleep_until(PyObject *self, PyObject *args, PyObject *named)
{
    static char *names[] = {"ns", NULL};
    struct handle *handle = (struct handle *)self;
    struct call call;
    long long ns;
    return none_if(PyArg_ParseTupleAndKeywords(args, named, "L:sleep_until", names, &ns) &&
                   CALL(handle, ALONE, papers_sleep_until(handle->group, ns)));
}

/* ---- Signals ---- */

static PyObject *send_signal(PyObject *self, PyObject *args)
{
    struct handle *handle = (struct handle *)self;
    struct call call;
    unsigned code;
    unsigned long long value;
    int wait;
    return none_if(PyArg_ParseTuple(args, "IKp", &code, &value, &wait) &&
                   CALL(handle, ALONE,
                        (wait ? papers_signal : papers_signal_try)(handle->group, code, value)));
}

static PyObject *take_signal(PyObject *self, PyObject *wait)
{
    struct handle *handle = (struct handle *)self;
    struct call call;
    papers_signal_t signal = {0};
    int (*take)(papers_t *, papers_signal_t *) =
        wait == Py_True ? papers_signal_wait : papers_signal_poll;
    int status = 0;
    if (!CALL(handle, ALONE, status = take(handle->group, &signal)))
        return NULL;
    if (status == PAPERS_PENDING)
        return none_if(true);
    return Py_BuildValue("IKiK", signal.code, (unsigned long long)signal.value, signal.sender,
                         (unsigned long long)signal.sequence);
}

static PyObject *signal_flush(PyObject *self, PyObject *unused)
{
    (void)unused;
    struct handle *handle = (struct handle *)self;
    struct call call;
    return none_if(CALL(handle, ALONE, papers_signal_flush(handle->group)));
}

static PyObject *route_signals(PyObject *self, PyObject *args)
{
    struct handle *handle = (struct handle *)self;
    struct call call;
    unsigned first, last;
    int handled;
    return none_if(PyArg_ParseTuple(args, "IIp", &first, &last, &handled) &&
                   CALL(handle, ALONE,
                        papers_signal_handle(handle->group, first, last,
                                             handled ? call_handler : NULL, NULL)));
}

/* ---- Attributes ---- */

static PyObject *get_closed(PyObject *self, void *unused)
{
    (void)unused;
    return PyBool_FromLong(((struct handle *)self)->closing);
}

static papers_t *group_of(PyObject *self)
{
    struct handle *handle = (struct handle *)self;
    return handle_is_usable(handle, ALONE) ? handle->group : NULL;
}

static PyObject *get_box(PyObject *self, void *unused)
{
    (void)unused;
    papers_t *group = group_of(self);
    return group ? PyUnicode_DecodeFSDefault(papers_box(group)) : NULL;
}

static PyObject *get_emulated(PyObject *self, void *unused)
{
    (void)unused;
    papers_t *group = group_of(self);
    return group ? PyBool_FromLong(papers_is_emulated(group)) : NULL;
}

static PyObject *get_window(PyObject *self, void *unused)
{
    (void)unused;
    papers_t *group = group_of(self);
    return group ? PyLong_FromLong(papers_signal_window(group)) : NULL;
}

static PyGetSetDef attributes[] = {
    {"closed", get_closed, NULL, "Whether close() has been called.", NULL},
    {"box", get_box, NULL, "The box's name, such as 'shm'.", NULL},
    {"emulated", get_emulated, NULL, "Whether the box, and so its clock, is emulated.", NULL},
    {"signal_window", get_window, NULL, "How many signals the box holds until all take them.",
     NULL},
    {0}};

static PyMemberDef members[] = {
    {"rank", T_INT, offsetof(struct handle, rank), READONLY, "This node's place, from 0."},
    {"size", T_INT, offsetof(struct handle, size), READONLY, "How many members there are."},
    {0}};

static PyMethodDef methods[] = {
    {"barrier", METHOD(handle_barrier), METH_FASTCALL | METH_KEYWORDS,
     "barrier($self, /, timeout=None)\n--\n\n"
     "Waits for every member. After a TimeoutError, the next call resumes the same barrier."},
    {"reduce", METHOD(handle_reduce), METH_FASTCALL | METH_KEYWORDS,
     "reduce($self, /, x, op='sum', *, out=None)\n--\n\n"
     "Combines the members' numbers, or their arrays element by element. All get the result."},
    {"cells", handle_cells, METH_VARARGS,
     "cells($self, count=1, /)\n--\n\nCollective. Allocates Fetch&Add cells in the box, all 0."},
    {"clock", read_clock, METH_NOARGS,
     "clock($self, /)\n--\n\nThe job's common clock, in nanoseconds."},
    {"sleep_until", METHOD(sleep_until), METH_VARARGS | METH_KEYWORDS,
     "sleep_until($self, /, ns)\n--\n\nReturns when clock() reaches `ns`."},
    {"signal_flush", signal_flush, METH_NOARGS,
     "signal_flush($self, /)\n--\n\nWaits until the others have taken this node's signals."},
    {"job_rank", job_rank, METH_VARARGS,
     "job_rank($self, rank, /)\n--\n\nA member's rank in the whole job."},
    {"close", close_group, METH_NOARGS,
     "close($self, /)\n--\n\nLeaves the group, and ends other threads' waits on it."},
    {"_barrier_timeout", handle_barrier_timeout, METH_VARARGS, NULL},
    {"_of_word", handle_of_word, METH_VARARGS, NULL},
    {"_of_vectors", handle_of_vectors, METH_VARARGS, NULL},
    {"_clock_status", clock_status, METH_NOARGS, NULL},
    {"_hold", hold, METH_NOARGS, NULL},
    {"_release", release, METH_NOARGS, NULL},
    {"_split", split, METH_VARARGS, NULL},
    {"_subset", subset, METH_VARARGS, NULL},
    {"_check_node", check_node, METH_VARARGS, NULL},
    {"_set_timeout", set_timeout, METH_VARARGS, NULL},
    {"_send_signal", send_signal, METH_VARARGS, NULL},
    {"_take_signal", take_signal, METH_O, NULL},
    {"_route_signals", route_signals, METH_VARARGS, NULL},
    {0}};

static PyType_Slot slots[] = {{Py_tp_methods, methods},
                              {Py_tp_members, members},
                              {Py_tp_getset, attributes},
                              {Py_tp_dealloc, dealloc},
                              {0}};

PyType_Spec handle_spec = {
    "papers._core.Handle", sizeof(struct handle), 0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
