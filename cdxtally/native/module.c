/* The extension module. _native.pyi describes what it offers. */
#include "native.h"

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, .m_name = "cdxtally._native", .m_size = -1, .m_methods = cell_functions};

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddFunctions(module, mask_functions) < 0) Py_CLEAR(module);
    PyObject *scanner = module ? PyType_FromSpec(&scanner_spec) : NULL;
    if (!scanner || PyModule_AddObjectRef(module, "Scanner", scanner) < 0) Py_CLEAR(module);
    Py_XDECREF(scanner);
    return module;
}
