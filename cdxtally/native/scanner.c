/* The Scanner type: the hot loop as Python sees it. */
#include "counting.h"

#if defined(__x86_64__)
#define HAS_AVX2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
#else
#define HAS_AVX2 false
#endif

static bool is_idle(Scanner *self) {
    if (self->busy) PyErr_SetString(PyExc_RuntimeError, "the scanner is in use");
    return !self->busy;
}

static PyObject *scan(Scanner *self, PyObject *args) {
    Py_buffer block;
    Py_ssize_t from, taken = 0;
    if (!is_idle(self) || !PyArg_ParseTuple(args, "y*n", &block, &from)) return NULL;
    const char *first = block.buf, *end = first + block.len, *next;
    const char *line = from >= 0 && from < block.len ? first + from : end;
    self->busy = true;
    self->failed = false;
    self->thread = PyEval_SaveThread();
    line = HAS_AVX2 ? count_lines_avx2(self, line, end, &taken)
                    : count_lines(self, line, end, &taken);
    PyEval_RestoreThread(self->thread);
    self->busy = false;
    next = line < end ? memchr(line, '\n', (size_t)(end - line)) : NULL;
    Py_ssize_t declined = line - first, resume = next ? next + 1 - first : block.len;
    PyBuffer_Release(&block);
    return self->failed ? NULL : Py_BuildValue("nnn", taken, declined, resume);
}

static PyObject *configure(Scanner *self, PyObject *args) {
    Dialect dialect = {0};
    PyObject *layouts, *members;
    const char *text;
    Py_ssize_t size;
    if (!is_idle(self) || !PyArg_ParseTuple(args, "bO!O!", &dialect.delimiter, &PyList_Type,
                                            &layouts, &PyList_Type, &members))
        return NULL;
    for (Py_ssize_t i = 0; i < PyList_Size(layouts) && i < LAYOUT_LIMIT; i++) {
        Layout *layout = &dialect.layouts[dialect.layout_count];
        int *at = layout->column;
        if (!PyArg_ParseTuple(PyList_GetItem(layouts, i), "y#iiiiii", &text, &size, at, at + 1,
                              at + 2, at + 3, at + 4, at + 5))
            return NULL;
        if (size > COLUMN_LIMIT) continue; /* its lines get declined */
        for (int j = 0; j < FIELD_COUNT; j++)
            if (at[j] >= size) return PyErr_Format(PyExc_ValueError, "no such column");
        layout->width = (int)size;
        memcpy(layout->shape, text, (size_t)size);
        for (int j = 0; j < size; j++) layout->checked |= (uint32_t)(text[j] != '.') << j;
        dialect.layout_count++;
    }
    for (Py_ssize_t i = 0; i < PyList_Size(members); i++) {
        int field;
        if (!PyArg_ParseTuple(PyList_GetItem(members, i), "y#i", &text, &size, &field)) return NULL;
        if (i == MEMBER_LIMIT || size >= NAME_LIMIT || field < 0 ||
            field >= FIELD_COUNT)
            return PyErr_Format(PyExc_ValueError, "the member does not fit");
        dialect.members_by_size[size] |= 1u << dialect.member_count;
        Member *member = &dialect.members[dialect.member_count++];
        *member = (Member){.start = word_of(span(text, text + size), text + size), .field = field};
        memcpy(member->name, text, (size_t)size);
    }
    self->dialect = dialect;
    Py_RETURN_NONE;
}

#define EACH_TABLE(self) \
    {&self->verdicts, &self->periods, &self->hosts, &self->names, &self->cells, NULL}

static void forget(Scanner *self) {
    Table *tables[] = EACH_TABLE(self);
    for (Table **table = tables; *table; table++) table_clear(*table);
    memset(self->outcomes, 0, sizeof self->outcomes);
    self->size_unknown = self->size_sum = self->last_host = 0;
}

static PyObject *memory(Scanner *self, PyObject *Py_UNUSED(args)) {
    Table *tables[] = EACH_TABLE(self);
    size_t size = 0;
    for (Table **table = tables; *table; table++) size += table_memory(*table);
    return PyLong_FromSize_t(size);
}

static PyObject *drain(Scanner *self, PyObject *Py_UNUSED(args)) {
    PyObject *lines = is_idle(self) ? PyList_New(0) : NULL;
    for (uint32_t cell = 0; lines && (cell = table_next(&self->cells, cell));) {
        char line[2 * TEXT_LIMIT + 1 + COUNTER_LIMIT * NUMBER_ROOM];
        uint64_t key = load8(table_key(&self->cells, cell).at);
        char *out = put(line, table_key(&self->names, (uint32_t)(key >> 32)));
        *out++ = ' ';
        out = put(out, table_key(&self->names, (uint32_t)key));
        for (int i = 0; i < 2 * self->group_count; i++)
            out = put_number(out, table_value(&self->cells, cell)[i]);
        if (!append_bytes(lines, line, out)) Py_CLEAR(lines);
    }
    if (!lines) return NULL;
    unsigned long long o[OUTCOME_LIMIT], unknown = self->size_unknown;
    for (int i = 0; i < OUTCOME_LIMIT; i++) o[i] = self->outcomes[i];
    forget(self);
    return Py_BuildValue("N(KKKKKKKK)K", lines, o[0], o[1], o[2], o[3], o[4], o[5], o[6], o[7],
                         unknown);
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    int groups;
    const char *may_start;
    Py_ssize_t size;
    PyObject *verdict, *row, *period;
    if (!PyArg_ParseTuple(args, "iy#OOO", &groups, &may_start, &size, &verdict, &row, &period))
        return NULL;
    if (groups < 1 || 2 * groups > COUNTER_LIMIT || size != 256)
        return PyErr_Format(PyExc_ValueError, "wrong number of groups or first bytes");
    Scanner *self = (Scanner *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    self->ask_verdict = Py_NewRef(verdict);
    self->ask_row = Py_NewRef(row);
    self->ask_period = Py_NewRef(period);
    self->group_count = groups;
    for (int i = 0; i < 256; i++) self->may_start[i] = may_start[i];
    self->verdicts.value_words = self->periods.value_words = self->hosts.value_words = 1;
    self->cells.value_words = 2 * (size_t)groups;
    return (PyObject *)self;
}

static void destroy(Scanner *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    forget(self);
    Py_DECREF(self->ask_verdict);
    Py_DECREF(self->ask_row);
    Py_DECREF(self->ask_period);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyMethodDef methods[] = {
    {"configure", (PyCFunction)configure, METH_VARARGS, NULL},
    {"scan", (PyCFunction)scan, METH_VARARGS, NULL},
    {"memory", (PyCFunction)memory, METH_NOARGS, NULL},
    {"drain", (PyCFunction)drain, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_new, (void *)create},
    {Py_tp_dealloc, (void *)destroy},
    {Py_tp_methods, methods},
    {0, NULL},
};

PyType_Spec scanner_spec = {"cdxtally._native.Scanner", sizeof(Scanner), 0, Py_TPFLAGS_DEFAULT, slots};
