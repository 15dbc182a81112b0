/* papers.Cells: Fetch&Add cells. */
#include "extension.h"

struct cells {
    PyObject base;
    struct handle *handle;
    papers_cells_t *cells; /* NULL once freed; the group's close frees it too */
    Py_ssize_t count;
    int calls;
};

PyTypeObject *cells_type;

PyObject *handle_cells(PyObject *self, PyObject *args)
{
    struct handle *handle = (struct handle *)self;
    struct call call;
    Py_ssize_t count = 1;
    if (!PyArg_ParseTuple(args, "|n:cells", &count))
        return NULL;
    if (count < 1)
        return raise_error(PAPERS_EINVAL, "the count of cells must be 1 or more");
    struct cells *cells = (struct cells *)PyType_GenericAlloc(cells_type, 0);
    if (!cells)
        return NULL;
    cells->handle = (struct handle *)Py_NewRef(self);
    cells->count = count;
    if (!CALL(handle, COLLECTIVE, papers_cells_alloc(handle->group, (size_t)count, &cells->cells)))
        Py_CLEAR(cells);
    return (PyObject *)cells;
}

static int traverse(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(((struct cells *)self)->handle);
    return 0;
}

/* Freeing is collective, so cells that are only dropped stay until their group is closed. */
static void dealloc(PyObject *self)
{
    PyObject_GC_UnTrack(self);
    Py_XDECREF((PyObject *)((struct cells *)self)->handle);
    PyObject_GC_Del(self);
    Py_DECREF((PyObject *)cells_type);
}

enum { LOAD = -1, COMPARE_SWAP = -2 }; /* beside papers_fetch_t */

static PyObject *operate(PyObject *self, Py_ssize_t index, int op, int64_t value, int64_t expected)
{
    struct cells *cells = (struct cells *)self;
    struct call call;
    int64_t old = 0;
    if (!cells->cells)
        return raise_error(PAPERS_ESTATE, "the cells have been freed");
    if (index < -cells->count || index >= cells->count)
        return PyErr_Format(PyExc_IndexError, "cell %zd is outside the %zd allocated", index,
                            cells->count);
    size_t at = (size_t)(index < 0 ? index + cells->count : index);
    cells->calls++;
    bool done =
        CALL(cells->handle, ALONE,
             op == LOAD           ? papers_load(cells->cells, at, &old)
             : op == COMPARE_SWAP ? papers_compare_swap(cells->cells, at, expected, value, &old)
                                  : papers_fetch_op(cells->cells, at, op, value, &old));
    cells->calls--;
    return done ? PyLong_FromLongLong(old) : NULL;
}

static PyObject *fetch_add(PyObject *self, PyObject *args, PyObject *named)
{
    static char *names[] = {"index", "value", NULL};
    Py_ssize_t index = 0;
    long long value = 1;
    return PyArg_ParseTupleAndKeywords(args, named, "|nL:fetch_add", names, &index, &value)
               ? operate(self, index, PAPERS_FETCH_ADD, value, 0)
               : NULL;
}

static PyObject *fetch_op(PyObject *self, PyObject *args, PyObject *named)
{
    static char *names[] = {"index", "op", "value", NULL};
    static const char *const ops[] = {"add", "min", "max", "umin", "umax",
                                      "and", "or",  "xor", "swap"};
    Py_ssize_t index;
    const char *name;
    long long value;
    if (!PyArg_ParseTupleAndKeywords(args, named, "nsL:fetch_op", names, &index, &name, &value))
        return NULL;
    for (int op = 0; op <= PAPERS_FETCH_SWAP; op++)
        if (strcasecmp(name, ops[op]) == 0)
            return operate(self, index, op, value, 0);
    return raise_error(PAPERS_EINVAL,
                       "op must be one of add, min, max, umin, umax, and, or, xor, swap");
}

static PyObject *compare_swap(PyObject *self, PyObject *args, PyObject *named)
{
    static char *names[] = {"index", "expected", "value", NULL};
    Py_ssize_t index;
    long long expected, value;
    return PyArg_ParseTupleAndKeywords(args, named, "nLL:compare_swap", names, &index, &expected,
                                       &value)
               ? operate(self, index, COMPARE_SWAP, value, expected)
               : NULL;
}

static Py_ssize_t length(PyObject *self)
{
    return ((struct cells *)self)->count;
}

static PyObject *load_at(PyObject *self, Py_ssize_t index)
{
    return operate(self, index, LOAD, 0, 0);
}

static PyObject *load(PyObject *self, PyObject *key)
{
    Py_ssize_t index = PyNumber_AsSsize_t(key, PyExc_IndexError);
    return PyErr_Occurred() ? NULL : load_at(self, index);
}

static int store(PyObject *self, PyObject *key, PyObject *number)
{
    if (!number) {
        PyErr_SetString(PyExc_TypeError, "a cell cannot be deleted");
        return -1;
    }
    Py_ssize_t index = PyNumber_AsSsize_t(key, PyExc_IndexError);
    long long value = PyErr_Occurred() ? 0 : PyLong_AsLongLong(number);
    PyObject *old = PyErr_Occurred() ? NULL : operate(self, index, PAPERS_FETCH_SWAP, value, 0);
    Py_XDECREF(old);
    return old ? 0 : -1;
}

static PyObject *free_cells(PyObject *self, PyObject *unused)
{
    (void)unused;
    struct cells *cells = (struct cells *)self;
    struct call call;
    papers_cells_t *freed = cells->cells;
    if (!freed || cells->handle->closing)
        return none_if(true);
    if (cells->calls > 0)
        return raise_error(PAPERS_ESTATE, "the cells are in use by another call of this node");
    if (!handle_is_usable(cells->handle, COLLECTIVE))
        return NULL;
    cells->cells = NULL;
    return none_if(CALL(cells->handle, COLLECTIVE, papers_cells_free(freed)));
}

static PyObject *enter(PyObject *self, PyObject *unused)
{
    (void)unused;
    return Py_NewRef(self);
}

/* After an exception the others may never come to the free. */
static PyObject *leave(PyObject *self, PyObject *args)
{
    PyObject *type, *value, *traceback;
    if (!PyArg_ParseTuple(args, "OOO:__exit__", &type, &value, &traceback))
        return NULL;
    return type == Py_None ? free_cells(self, NULL) : none_if(true);
}

static PyMethodDef methods[] = {
    {"fetch_add", METHOD(fetch_add), METH_VARARGS | METH_KEYWORDS,
     "fetch_add($self, /, index=0, value=1)\n--\n\n"
     "Adds to a cell, wrapping at 64 bits, and returns its former value."},
    {"fetch_op", METHOD(fetch_op), METH_VARARGS | METH_KEYWORDS,
     "fetch_op($self, /, index, op, value)\n--\n\n"
     "As fetch_add(), with add, min, max, umin, umax, and, or, xor or swap."},
    {"compare_swap", METHOD(compare_swap), METH_VARARGS | METH_KEYWORDS,
     "compare_swap($self, /, index, expected, value)\n--\n\n"
     "Writes the value if the cell holds `expected`. Returns what it held."},
    {"free", free_cells, METH_NOARGS,
     "free($self, /)\n--\n\nCollective. Returns the cells to the box."},
    {"__enter__", enter, METH_NOARGS, "__enter__($self, /)\n--\n\n"},
    {"__exit__", leave, METH_VARARGS, "__exit__($self, type, value, traceback, /)\n--\n\n"},
    {0}};

static PyType_Slot slots[] = {
    {Py_tp_doc, "Signed 64-bit cells in the box, from Group.cells(). Each access is atomic."},
    {Py_tp_methods, methods},
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, traverse},
    {Py_mp_length, length},
    {Py_mp_subscript, load},
    {Py_mp_ass_subscript, store},
    {Py_sq_item, load_at}, /* for iteration */
    {0}};

PyType_Spec cells_spec = {
    "papers.Cells", sizeof(struct cells), 0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
