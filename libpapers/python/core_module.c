/* The module papers._core. */
#include "extension.h"

static PyTypeObject *handle_type;

static PyObject *open_job(PyObject *module, PyObject *args)
{
    (void)module;
    papers_options_t options = PAPERS_OPTIONS_INIT;
    PyTypeObject *type;
    if (!PyArg_ParseTuple(args, "O!zziidp:open", &PyType_Type, &type, &options.box, &options.job,
                          &options.rank, &options.size, &options.timeout, &options.spin))
        return NULL;
    if (!PyType_IsSubtype(type, handle_type))
        return raise_error(PAPERS_EINVAL, "the type is not a Handle");
    options.progress = call_progress;
    papers_t *group = NULL;
    struct call call;
    if (CALL(NULL, ALONE, papers_open_with(&group, &options)))
        return handle_new(type, group);
    papers_close(group);
    return NULL;
}

static PyObject *interrupt(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    papers_interrupt();
    return none_if(true);
}

static PyMethodDef functions[] = {
    {"open_job", open_job, METH_VARARGS, NULL},
    {"interrupt", interrupt, METH_NOARGS,
     "interrupt($module, /)\n--\n\n"
     "Ends every wait of this process with CancelledError; or if there is none, the next."},
    {0}};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "papers._core",
                                        .m_size = -1, .m_methods = functions};

/* NOLINTNEXTLINE(bugprone-reserved-identifier): Python fixes the name. */
PyMODINIT_FUNC PyInit__core(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (module && (handle_type = (PyTypeObject *)PyType_FromSpec(&handle_spec)) &&
        (cells_type = (PyTypeObject *)PyType_FromSpec(&cells_spec)) &&
        PyModule_AddType(module, handle_type) == 0 && PyModule_AddType(module, cells_type) == 0 &&
        PyModule_AddStringConstant(module, "VERSION", papers_version()) == 0)
        return module;
    Py_XDECREF(module);
    return NULL;
}
