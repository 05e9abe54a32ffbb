/* The Splitter type: the hot loop as Python sees it. captures/splitting.py has its twin. */
#include "splitter.h"

#if defined(__x86_64__)
#define HAS_AVX2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
#else
#define HAS_AVX2 false
#endif
#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 8
#define HAS_AVX512 (__builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vl"))
#else
#define HAS_AVX512 false
#endif

/* A line is split in place, so the last row needs room for all the fields. */
static size_t spans_for(const Splitter *self, size_t rows) {
    return rows * ((size_t)self->dialect.field_count + 1) + FIELD_LIMIT;
}

bool splitter_grow(Splitter *self) {
    size_t room = self->room + self->room / 2 + 64;
    for (int i = 0; i < LIST_COUNT; i++) {
        uint32_t *grown = realloc(self->lists[i], room * sizeof(uint32_t));
        if (!grown) return false;
        self->lists[i] = grown;
    }
    if (!column_reserve(self->fields, spans_for(self, room))) return false;
    self->room = room;
    return true;
}

uint64_t splitter_answer(Splitter *self, Table *memo, Span key, const Span *t) {
    uint32_t entry = table_find(memo, key);
    if (entry) return *table_value(memo, entry);
    PyEval_RestoreThread(self->thread);
    PyObject *reply =
        memo == &self->months
            ? PyObject_CallFunction(self->ask_month, "(y#)", t[0].at, (Py_ssize_t)t[0].size)
            : PyObject_CallFunction(self->ask_kind, "y#y#y#", t[0].at, (Py_ssize_t)t[0].size, t[1].at,
                                    (Py_ssize_t)t[1].size, t[2].at, (Py_ssize_t)t[2].size);
    size_t answer = reply ? PyLong_AsSize_t(reply) : 0;
    self->failed = PyErr_Occurred() != NULL;
    Py_XDECREF(reply);
    self->thread = PyEval_SaveThread();
    if (self->failed || !(entry = table_add(memo, key))) return NO_ANSWER;
    return *table_value(memo, entry) = answer;
}

static bool is_idle(Splitter *self) {
    if (self->thread) PyErr_SetString(PyExc_RuntimeError, "the splitter is in use");
    return !self->thread;
}

static const char *split_some(Splitter *self, const char *line, const char *stop) {
    if (HAS_AVX512) return split_lines_avx512(self, line, stop);
    return HAS_AVX2 ? split_lines_avx2(self, line, stop) : split_lines(self, line, stop);
}

/* The last lines have no slack after them, so they are split in a copy. */
static const char *split_block(Splitter *self, const char *line, const char *end) {
    const char *tail = end - line > SLACK ? end - SLACK : line;
    while (tail > line && tail[-1] != '\n') tail--;
    if ((line = split_some(self, line, tail)) < tail || line == end) return line;
    Span copy;
    if (!arena_copy(&self->fields->arena, span(line, end), &copy)) return line;
    memset(self->fields->arena.at, 0, SLACK);
    self->fields->arena.at += self->fields->arena.at < self->fields->arena.end;
    const char *stop = copy.at + copy.size;
    while (stop > copy.at && stop[-1] != '\n') stop--;
    return line + (split_some(self, copy.at, stop) - copy.at);
}

static PyObject *split(Splitter *self, PyObject *args) {
    PyObject *view;
    Py_buffer block;
    Py_ssize_t from;
    unsigned int lines;
    if (!is_idle(self) || !PyArg_ParseTuple(args, "O!nI", &PyMemoryView_Type, &view, &from, &lines) ||
        !column_keep(self->fields, view) || PyObject_GetBuffer(view, &block, PyBUF_SIMPLE) < 0)
        return NULL;
    const char *first = block.buf, *end = first + block.len;
    const char *line = from >= 0 && from < block.len ? first + from : end;
    self->failed = false;
    self->lines = lines;
    self->thread = PyEval_SaveThread();
    line = split_block(self, line, end);
    PyEval_RestoreThread(self->thread);
    self->thread = NULL;
    const char *next = line < end ? memchr(line, '\n', (size_t)(end - line)) : NULL;
    Py_ssize_t declined = line - first, resume = next ? next + 1 - first : block.len;
    PyBuffer_Release(&block);
    return self->failed ? NULL : Py_BuildValue("Inn", self->lines - lines, declined, resume);
}

static PyObject *append(Splitter *self, PyObject *args) {
    PyObject *texts;
    unsigned int values[LIST_COUNT];
    size_t width = (size_t)self->dialect.field_count + 1;
    if (!is_idle(self) ||
        !PyArg_ParseTuple(args, "O!III", &PyList_Type, &texts, &values[KINDS], &values[MONTHS], &values[NUMBERS]) ||
        !same_length((size_t)PyList_Size(texts), width))
        return NULL;
    if (self->count == self->room && !splitter_grow(self)) return PyErr_NoMemory();
    for (size_t i = 0; i < width; i++) {
        Span text, *field = &self->fields->spans[self->count * width + i];
        if (!bytes_span(PyList_GetItem(texts, (Py_ssize_t)i), &text)) return NULL;
        if (!arena_copy(&self->fields->arena, text, field)) return PyErr_NoMemory();
    }
    for (int i = 0; i < LIST_COUNT; i++) self->lists[i][self->count] = values[i];
    self->count++;
    Py_RETURN_NONE;
}

static PyObject *finish(Splitter *self, PyObject *Py_UNUSED(args)) {
    Column *fields = self->fields, *next = is_idle(self) ? column_new(spans_for(self, self->room)) : NULL;
    if (!next) return NULL;
    Py_ssize_t size = (Py_ssize_t)(self->count * sizeof(uint32_t));
    fields->count = spans_for(self, self->count) - FIELD_LIMIT;
    self->fields = next;
    self->count = 0;
    PyObject *result = Py_BuildValue("Ny#y#y#y#", fields, self->lists[KINDS], size, self->lists[MONTHS], size,
                                     self->lists[NUMBERS], size, self->outcomes, (Py_ssize_t)sizeof self->outcomes);
    memset(self->outcomes, 0, sizeof self->outcomes);
    return result;
}

static bool read_layouts(PyObject *list, Layout *layouts, int *count) {
    for (Py_ssize_t i = 0; i < PyList_Size(list); i++) {
        const char *shapes, *columns;
        Py_ssize_t width, size;
        if (!PyArg_ParseTuple(PyList_GetItem(list, i), "y#y#", &shapes, &width, &columns, &size)) return false;
        if (width > COLUMN_LIMIT) continue; /* its lines get declined */
        bool fits = *count < LAYOUT_LIMIT && size == METHOD;
        Layout layout = {.width = (int)width};
        for (int j = 0; fits && j < METHOD; j++) fits = (layout.column[j] = (uint8_t)columns[j] - 1) < width;
        if (!fits) return PyErr_Format(PyExc_ValueError, "the layout does not fit");
        memcpy(layout.shape, shapes, (size_t)width);
        for (int j = 0; j < width; j++) layout.checked |= (uint32_t)(shapes[j] != '.') << j;
        layouts[(*count)++] = layout;
    }
    return true;
}

static PyObject *configure(Splitter *self, PyObject *args) {
    Dialect dialect = {.field_count = self->dialect.field_count};
    PyObject *layouts, *anchored, *members;
    int keeps_others;
    if (!is_idle(self) ||
        !PyArg_ParseTuple(args, "cO!O!O!p(ii)", &dialect.delimiter, &PyList_Type, &layouts, &PyList_Type, &anchored,
                          &PyList_Type, &members, &keeps_others, &dialect.first_year, &dialect.last_year) ||
        !read_layouts(layouts, dialect.layouts, &dialect.layout_count) ||
        !read_layouts(anchored, dialect.anchored, &dialect.anchored_count))
        return NULL;
    dialect.keeps_others = keeps_others;
    for (int i = 0; i < dialect.layout_count; i++) {
        const Layout *layout = &dialect.layouts[i];
        dialect.layouts_by_width[layout->width] |= 1u << i;
        for (int byte = 0; byte < 256 && layout->width; byte++)
            dialect.layouts_by_ending[byte] |= (uint32_t)may_start_shape((char)byte, layout->shape[layout->width - 1]) << i;
    }
    for (Py_ssize_t i = 0; i < PyList_Size(members); i++) {
        const char *name;
        Py_ssize_t size;
        int field;
        if (!PyArg_ParseTuple(PyList_GetItem(members, i), "y#i", &name, &size, &field)) return NULL;
        if (i == MEMBER_LIMIT || size >= NAME_LIMIT || field < 0 || field >= UNKNOWN)
            return PyErr_Format(PyExc_ValueError, "the member does not fit");
        dialect.members_by_size[size] |= 1u << dialect.member_count;
        Member *member = &dialect.members[dialect.member_count++];
        *member = (Member){.start = word_of(span(name, name + size), name + size), .field = field};
        memcpy(member->name, name, (size_t)size);
    }
    self->dialect = dialect;
    Py_RETURN_NONE;
}

static void destroy(Splitter *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    table_clear(&self->kinds);
    table_clear(&self->months);
    for (int i = 0; i < LIST_COUNT; i++) free(self->lists[i]);
    column_drop(self->fields);
    Py_DECREF(self->ask_kind);
    Py_DECREF(self->ask_month);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    const char *may_start;
    Py_ssize_t size;
    PyObject *kind, *month;
    int field_count;
    if (!PyArg_ParseTuple(args, "y#iOO", &may_start, &size, &field_count, &kind, &month)) return NULL;
    if (size != 256 || field_count <= SIZE || field_count > FIELD_LIMIT)
        return PyErr_Format(PyExc_ValueError, "wrong number of first bytes or fields");
    Splitter *self = (Splitter *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    self->dialect.field_count = field_count;
    self->ask_kind = Py_NewRef(kind);
    self->ask_month = Py_NewRef(month);
    for (int i = 0; i < 256; i++) self->may_start[i] = may_start[i];
    self->kinds.value_words = self->months.value_words = 1;
    if ((self->fields = column_new(0)) && splitter_grow(self)) return (PyObject *)self;
    Py_DECREF((PyObject *)self);
    return PyErr_NoMemory();
}

static PyMethodDef methods[] = {
    {"configure", (PyCFunction)configure, METH_VARARGS, NULL},
    {"split", (PyCFunction)split, METH_VARARGS, NULL},
    {"append", (PyCFunction)append, METH_VARARGS, NULL},
    {"finish", (PyCFunction)finish, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_new, (void *)create},
    {Py_tp_dealloc, (void *)destroy},
    {Py_tp_methods, methods},
    {0, NULL},
};

PyType_Spec splitter_spec = {"cdxtally._native.Splitter", sizeof(Splitter), 0, Py_TPFLAGS_DEFAULT, slots};
