/* Columns of 64-bit numbers, masked by other columns. */
#include "native.h"

static PyObject *where_zero(PyObject *Py_UNUSED(module), PyObject *args) {
    Py_buffer values, tests;
    if (!PyArg_ParseTuple(args, "y*y*", &values, &tests)) return NULL;
    PyObject *masked = values.len == tests.len && values.len % 8 == 0
                           ? PyBytes_FromStringAndSize(NULL, values.len)
                           : PyErr_Format(PyExc_ValueError, "the columns differ in length");
    char *out = masked ? PyBytes_AsString(masked) : NULL;
    const char *value = values.buf, *test = tests.buf;
    for (Py_ssize_t at = 0; out && at < values.len; at += 8) {
        uint64_t kept = load8(value + at) & -(uint64_t)!load8(test + at);
        memcpy(out + at, &kept, 8);
    }
    PyBuffer_Release(&values);
    PyBuffer_Release(&tests);
    return masked;
}

PyMethodDef mask_functions[] = {
    {"where_zero", where_zero, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
