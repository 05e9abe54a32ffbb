/* The extension module. Each function and type has a twin in Python that says what it does. */
#include "column.h"

extern PyMethodDef arrow_functions[], cell_functions[], column_functions[], derive_functions[], hash_functions[],
    sample_functions[], sort_functions[], heap_functions[], spelling_functions[], store_row_functions[], stretch_functions[],
    surt_functions[], text_functions[];
extern PyType_Spec column_spec, dictionary_spec, splitter_spec, sums_spec;

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "cdxtally._native", .m_size = -1};

static PyMethodDef *const functions[] = {
    arrow_functions,
    cell_functions,
    column_functions,
    derive_functions,
    hash_functions,
    sample_functions,
    sort_functions, heap_functions,
    spelling_functions,
    store_row_functions,
    stretch_functions,
    surt_functions,
    text_functions,
};

static PyType_Spec *const types[] = {
    &column_spec,
    &dictionary_spec,
    &splitter_spec,
    &sums_spec,
};

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = PyModule_Create(&definition);
    for (size_t i = 0; module && i < sizeof functions / sizeof *functions; i++)
        if (PyModule_AddFunctions(module, functions[i]) < 0) Py_CLEAR(module);
    for (size_t i = 0; module && i < sizeof types / sizeof *types; i++) {
        PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(types[i]);
        if (!type || PyModule_AddType(module, type) < 0) Py_CLEAR(module);
        if (types[i] == &column_spec) column_type = type;
        else Py_XDECREF((PyObject *)type);
    }
    return module;
}
