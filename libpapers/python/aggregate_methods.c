/* A handle's barriers and aggregate functions. papers/_group.py gives them their Python form. */
#include "extension.h"

#include <math.h>

#define EXACT_LIMIT (1LL << 53) /* a double holds every integer up to here */

/* Passes a call on to the method `name`, which is written in Python. */
static PyObject *forward(PyObject *self, const char *name, PyObject *const *args, Py_ssize_t count,
                         PyObject *names)
{
    PyObject *method = PyObject_GetAttrString(self, name);
    PyObject *plain = method ? PyTuple_New(count) : NULL;
    PyObject *named = plain ? PyDict_New() : NULL;
    bool good = named != NULL;
    for (Py_ssize_t i = 0; good && i < count; i++)
        PyTuple_SetItem(plain, i, Py_NewRef(args[i]));
    for (Py_ssize_t i = 0; good && names && i < PyTuple_Size(names); i++)
        good = PyDict_SetItem(named, PyTuple_GetItem(names, i), args[count + i]) == 0;
    PyObject *result = good ? PyObject_Call(method, plain, named) : NULL;
    Py_XDECREF(named);
    Py_XDECREF(plain);
    Py_XDECREF(method);
    return result;
}

PyObject *handle_barrier(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *names)
{
    if (count > 0 || names)
        return forward(self, "_barrier", args, count, names);
    struct handle *handle = (struct handle *)self;
    struct call call;
    return none_if(CALL(handle, BRIEF, papers_barrier(handle->group)));
}

PyObject *handle_barrier_timeout(PyObject *self, PyObject *args)
{
    struct handle *handle = (struct handle *)self;
    struct call call;
    double seconds;
    return none_if(PyArg_ParseTuple(args, "d", &seconds) &&
                   CALL(handle, COLLECTIVE, papers_barrier_timeout(handle->group, seconds)));
}

/* The operators under which small integers stay exact as doubles; else -1. */
static int exact_operator(PyObject *name)
{
    if (!PyUnicode_CheckExact(name))
        return -1;
    if (PyUnicode_CompareWithASCIIString(name, "sum") == 0)
        return PAPERS_SUM;
    if (PyUnicode_CompareWithASCIIString(name, "min") == 0)
        return PAPERS_MIN;
    return PyUnicode_CompareWithASCIIString(name, "max") == 0 ? PAPERS_MAX : -1;
}

static double small_or_nan(PyObject *integer)
{
    const long long limit = EXACT_LIMIT / PAPERS_MAX_NODES;
    int overflow;
    long long value = PyLong_AsLongLongAndOverflow(integer, &overflow);
    return overflow || value <= -limit || value >= limit ? NAN : (double)value;
}

/*
 * A number goes as a double, so that one node's 0 can meet another's 0.5 in one step. An integer
 * too large for that goes as NaN, which every node sees in the result; all then take the long way.
 */
PyObject *handle_reduce(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *names)
{
    int op = names || count < 1 || count > 2 ? -1
             : count == 1                    ? PAPERS_SUM
                                             : exact_operator(args[1]);
    bool whole = op >= 0 && !PyFloat_CheckExact(args[0]);
    if (op < 0 || (whole && !PyLong_CheckExact(args[0])))
        return forward(self, "_reduce", args, count, names);

    struct handle *handle = (struct handle *)self;
    struct call call;
    double value = whole ? small_or_nan(args[0]) : PyFloat_AsDouble(args[0]);
    if (!CALL(handle, BRIEF, papers_reduce_one(handle->group, &value, (papers_op_t)op)))
        return NULL;
    if (isnan(value))
        return forward(self, "_reduce_exactly", args, count, NULL);
    if (whole && fabs(value) < (double)EXACT_LIMIT && value == (double)(long long)value)
        return PyLong_FromLongLong((long long)value);
    return PyFloat_FromDouble(value);
}

static PyObject *ranks_in(const uint64_t *mask, int size)
{
    PyObject *ranks = PySet_New(NULL);
    for (int rank = 0; ranks && rank < size; rank++) {
        if (!(mask[rank / 64] >> rank % 64 & 1))
            continue;
        PyObject *number = PyLong_FromLong(rank);
        if (!number || PySet_Add(ranks, number) < 0)
            Py_CLEAR(ranks);
        Py_XDECREF(number);
    }
    return ranks;
}

PyObject *handle_of_word(PyObject *self, PyObject *args)
{
    static const struct {
        const char *name;
        int (*to_number)(papers_t *, int, int *);
        int (*to_mask)(papers_t *, int, uint64_t *);
    } functions[] = {{"any", papers_any, NULL},         {"all", papers_all, NULL},
                     {"count", papers_count, NULL},     {"first", papers_first, NULL},
                     {"waitvec", NULL, papers_waitvec}, {"vote", NULL, papers_vote}};
    struct handle *handle = (struct handle *)self;
    struct call call;
    const char *name;
    int word, number = 0;
    uint64_t mask[PAPERS_MASK_WORDS(PAPERS_MAX_NODES)];
    if (!PyArg_ParseTuple(args, "si", &name, &word))
        return NULL;
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        if (strcmp(name, functions[i].name) != 0)
            continue;
        if (!CALL(handle, COLLECTIVE,
                  functions[i].to_mask ? functions[i].to_mask(handle->group, word, mask)
                                       : functions[i].to_number(handle->group, word, &number)))
            return NULL;
        return functions[i].to_mask ? ranks_in(mask, handle->size) : PyLong_FromLong(number);
    }
    return raise_error(PAPERS_EINVAL, "there is no such function of a flag");
}

enum function {
    BCAST,
    SCATTER,
    PUTGET,
    GATHER,
    ALLTOALL,
    REDUCE,
    SCAN,
    EXSCAN,
    ORDER,
    MATCH,
    NONE
};

static enum function function_named(const char *name)
{
    static const char *const names[] = {"bcast",  "scatter", "putget", "gather", "alltoall",
                                        "reduce", "scan",    "exscan", "order",  "match"};
    enum function function = BCAST;
    while (function < NONE && strcmp(name, names[function]) != 0)
        function++;
    return function;
}

struct vectors {
    enum function function;
    Py_buffer in, out;
    Py_ssize_t count;
    int type;
    int argument; /* the operator, the root or the source */
};

/* No mistake in the Python layer may become a write past a buffer. */
static bool buffers_fit(const struct vectors *call, const struct handle *handle)
{
    static const int widths[] = {1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
    enum function function = call->function;
    if (function == NONE || call->count < 0 || call->type < 0 || call->type > PAPERS_F64)
        return false;
    double width = widths[call->type];
    if (function >= REDUCE && function <= EXSCAN && call->argument >= PAPERS_MINLOC)
        width = width == 8 ? sizeof(PAPERS_LOC(double)) : sizeof(PAPERS_LOC(float));
    double one = width * (double)call->count, in = one, out = one;
    if (function == SCATTER || function == ALLTOALL)
        in = function == SCATTER && handle->rank != call->argument ? 0 : one * handle->size;
    if (function == GATHER || function == ALLTOALL)
        out = one * handle->size;
    if (function == ORDER)
        out = (double)call->count * sizeof(int);
    if (function == MATCH)
        out = 0;
    return (double)call->in.len >= in && (double)call->out.len >= out;
}

static int run(papers_t *group, const struct vectors *call, uint64_t *mask)
{
    const void *in = call->in.buf;
    void *out = call->out.buf;
    size_t count = (size_t)call->count;
    papers_type_t type = (papers_type_t)call->type;
    switch (call->function) {
    case BCAST:
        return papers_bcast(group, out, count, type, call->argument);
    case SCATTER:
        return papers_scatter(group, in, out, count, type, call->argument);
    case PUTGET:
        return papers_putget(group, in, out, count, type, call->argument);
    case GATHER:
        return papers_gather(group, in, out, count, type);
    case ALLTOALL:
        return papers_alltoall(group, in, out, count, type);
    case REDUCE:
        return papers_reduce(group, in, out, count, type, (papers_op_t)call->argument);
    case SCAN:
        return papers_scan(group, in, out, count, type, (papers_op_t)call->argument);
    case EXSCAN:
        return papers_exscan(group, in, out, count, type, (papers_op_t)call->argument);
    case ORDER:
        return papers_order(group, in, out, count, type);
    default:
        return papers_match(group, in, mask, count, type);
    }
}

PyObject *handle_of_vectors(PyObject *self, PyObject *args)
{
    struct handle *handle = (struct handle *)self;
    struct call call;
    struct vectors vectors;
    const char *name;
    uint64_t mask[PAPERS_MASK_WORDS(PAPERS_MAX_NODES)] = {0};
    if (!PyArg_ParseTuple(args, "sy*w*nii", &name, &vectors.in, &vectors.out, &vectors.count,
                          &vectors.type, &vectors.argument))
        return NULL;
    vectors.function = function_named(name);
    bool done = buffers_fit(&vectors, handle)
                    ? CALL(handle, COLLECTIVE, run(handle->group, &vectors, mask))
                    : raise_error(PAPERS_EINVAL, "the buffers do not fit the call") != NULL;
    PyBuffer_Release(&vectors.in);
    PyBuffer_Release(&vectors.out);
    return done && vectors.function == MATCH ? ranks_in(mask, handle->size) : none_if(done);
}
