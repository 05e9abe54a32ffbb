/* The Column type, and the kernels that make columns and choose among their texts. */
#include "column.h"

#define CHUNK_SIZE (32 << 10)

PyTypeObject *column_type;
const char BLANK[SLACK + 1];

bool arena_grow(Arena *arena, size_t size) {
    size = size < CHUNK_SIZE ? CHUNK_SIZE : size;
    void **chunk = malloc(sizeof *chunk + size + SLACK);
    if (!chunk) return false;
    *chunk = arena->chunks;
    *arena = (Arena){(char *)(chunk + 1), (char *)(chunk + 1) + size, chunk};
    return true;
}

bool column_reserve(Column *column, size_t count) {
    if (count <= column->room) return true;
    size_t room = count < 2 * column->room ? 2 * column->room : count;
    Span *spans = realloc(column->spans, room * sizeof(Span));
    if (spans) column->spans = spans, column->room = room;
    return spans;
}

Column *column_new(size_t room) {
    Column *column = (Column *)PyType_GenericAlloc(column_type, 0);
    if (!column) return NULL;
    column->stride = 1;
    column->owners = PyList_New(0);
    return (Column *)column_done(column, column->owners && column_reserve(column, room));
}

bool column_keep(Column *column, void *owner) {
    return column && owner && PyList_Append(column->owners, owner) == 0;
}

Column *column_over(Column *source) {
    Column *column = source ? column_new(source->count) : NULL;
    return (Column *)column_done(column, column_keep(column, source));
}

PyObject *column_done(Column *column, bool whole) {
    if (column && whole) return (PyObject *)column;
    column_drop(column);
    return PyErr_Occurred() ? NULL : PyErr_NoMemory();
}

Column *as_column(PyObject *texts) {
    if (!texts) return NULL;
    if (Py_TYPE(texts) == column_type) return (Column *)Py_NewRef(texts);
    PyObject *list = PyList_CheckExact(texts) ? Py_NewRef(texts) : PySequence_List(texts);
    Py_ssize_t size = list ? PyList_Size(list) : 0;
    Column *column = list ? column_new((size_t)size) : NULL;
    bool whole = column;
    for (Py_ssize_t i = 0; whole && i < size; i++) {
        Span text;
        whole = bytes_span(PyList_GetItem(list, i), &text) &&
                arena_copy(&column->arena, text, &column->spans[column->count++]);
    }
    Py_XDECREF(list);
    return (Column *)column_done(column, whole);
}

int to_column(PyObject *texts, void *place) {
    Column **column = place;
    if (!texts) { /* a later argument was wrong */
        column_drop(*column);
        *column = NULL;
        return 1;
    }
    return (*column = as_column(texts)) ? Py_CLEANUP_SUPPORTED : 0;
}

bool same_length(size_t a, size_t b) {
    if (a != b) PyErr_SetString(PyExc_ValueError, "the columns differ in length");
    return a == b;
}

static void destroy(Column *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    for (void *chunk = self->arena.chunks, *next; chunk; chunk = next) {
        next = *(void **)chunk;
        free(chunk);
    }
    if (self->room) free(self->spans);
    Py_XDECREF(self->owners);
    PyObject_Free(self);
    Py_DECREF(type);
}

static Py_ssize_t length(Column *self) { return (Py_ssize_t)self->count; }

static PyObject *item(Column *self, Py_ssize_t row) {
    if ((size_t)row >= self->count) return PyErr_Format(PyExc_IndexError, "no such row");
    Span text = text_at(self, (size_t)row);
    return PyBytes_FromStringAndSize(text.at, (Py_ssize_t)text.size);
}

static PyObject *subscript(Column *self, PyObject *index) {
    Py_ssize_t start, stop, step;
    if (!PySlice_Check(index)) {
        start = PyNumber_AsSsize_t(index, PyExc_IndexError);
        if (start == -1 && PyErr_Occurred()) return NULL;
        return item(self, start < 0 ? start + length(self) : start);
    }
    if (PySlice_Unpack(index, &start, &stop, &step) < 0) return NULL;
    if (step < 0) return PyErr_Format(PyExc_ValueError, "a column cannot be read backwards");
    Py_ssize_t count = PySlice_AdjustIndices(length(self), &start, &stop, step);
    Column *view = column_new(0);
    if (!view || !count) return (PyObject *)view;
    view->spans = self->spans + (size_t)start * self->stride;
    view->count = (size_t)count;
    view->stride = self->stride * (size_t)step;
    /* A slice of a slice holds the first column, so that no chain of them builds up. */
    PyObject *owner = self->room ? (PyObject *)self : PyList_GetItem(self->owners, 0);
    return column_done(view, column_keep(view, owner));
}

static PyType_Slot slots[] = {
    {Py_tp_dealloc, (void *)destroy},
    {Py_sq_length, (void *)length},
    {Py_sq_item, (void *)item},
    {Py_mp_subscript, (void *)subscript},
    {0, NULL},
};

PyType_Spec column_spec = {"cdxtally._native.Column", sizeof(Column), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};

static PyObject *listed(PyObject *texts, bool decode) {
    Column *column = as_column(texts);
    PyObject *list = column ? PyList_New(length(column)) : NULL, *value = NULL;
    for (size_t i = 0; list && i < column->count; i++) {
        Span text = text_at(column, i);
        Py_ssize_t size = (Py_ssize_t)text.size;
        if (i && equal_padded(text, text_at(column, i - 1))) Py_INCREF(value);
        else if (decode) value = PyUnicode_DecodeUTF8(text.at, size, "surrogateescape");
        else value = PyBytes_FromStringAndSize(text.at, size);
        if (!value || PyList_SetItem(list, (Py_ssize_t)i, value) < 0) Py_CLEAR(list);
    }
    column_drop(column);
    return list;
}

static PyObject *to_list(PyObject *Py_UNUSED(module), PyObject *texts) { return listed(texts, false); }
static PyObject *decoded(PyObject *Py_UNUSED(module), PyObject *texts) { return listed(texts, true); }

static bool add_lines(Column *lines, Span block) {
    for (const char *at = block.at, *end = at + block.size; at < end;) {
        if (!column_reserve(lines, lines->count + 1)) return false;
        const char *stop = memchr(at, '\n', (size_t)(end - at));
        Span *line = &lines->spans[lines->count++];
        *line = span(at, stop ? stop : end);
        if (end - at - (ptrdiff_t)line->size < SLACK && !arena_copy(&lines->arena, *line, line)) return false;
        at = stop ? stop + 1 : end;
    }
    return true;
}

static PyObject *lines_of(PyObject *Py_UNUSED(module), PyObject *blocks) {
    PyObject *held = PySequence_Tuple(blocks);
    Column *lines = held ? column_new(0) : NULL;
    bool whole = column_keep(lines, held);
    for (Py_ssize_t i = 0; whole && i < PyTuple_Size(held); i++) {
        Span block;
        if (!(whole = bytes_span(PyTuple_GetItem(held, i), &block))) break;
        Py_BEGIN_ALLOW_THREADS
        whole = add_lines(lines, block);
        Py_END_ALLOW_THREADS
    }
    Py_XDECREF(held);
    return column_done(lines, whole);
}

static PyObject *chained(PyObject *Py_UNUSED(module), PyObject *columns) {
    PyObject *held = PySequence_Tuple(columns);
    Column *out = held ? column_new(0) : NULL;
    bool whole = out;
    for (Py_ssize_t i = 0; whole && i < PyTuple_Size(held); i++) {
        Column *part = as_column(PyTuple_GetItem(held, i));
        whole = column_keep(out, part) && column_reserve(out, out->count + part->count);
        for (size_t row = 0; whole && row < part->count; row++) out->spans[out->count++] = text_at(part, row);
        column_drop(part);
    }
    Py_XDECREF(held);
    return column_done(out, whole);
}

static PyObject *take(PyObject *Py_UNUSED(module), PyObject *args) {
    Column *column;
    const char *mask;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "O&y#", to_column, &column, &mask, &size)) return NULL;
    Column *out = same_length(column->count, (size_t)size) ? column_over(column) : NULL;
    if (out) {
        const Column in = *column; /* in registers, which the writes below cannot touch */
        Span *write = out->spans;
        size_t i = 0;
        for (; i + 16 <= in.count; i += 16) /* a narrow filter leaves few rows to visit */
            for (uint64_t bits = bits_of(load16(mask + i) != 0); bits; bits &= bits - 1)
                *write++ = text_at(&in, i + (size_t)__builtin_ctzll(bits));
        for (; i < in.count; i++) *write = text_at(&in, i), write += mask[i] != 0;
        out->count = in.count ? (size_t)(write - out->spans) : 0;
    }
    column_drop(column);
    return (PyObject *)out;
}

static PyObject *take_items(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *items, *mask;
    Py_ssize_t size, count;
    if (!PyArg_ParseTuple(args, "y#y#", &items, &size, &mask, &count)) return NULL;
    size_t width = count ? (size_t)(size / count) : 0;
    if (!same_length((size_t)size, width * (size_t)count)) return NULL;
    char *taken = malloc((size_t)size + 1), *out = taken;
    if (!taken) return PyErr_NoMemory();
#define TAKE(width) \
    for (size_t i = 0; i < (size_t)count; i++) memcpy(out, items + i * width, width), out += mask[i] ? width : 0
    if (width == 1) TAKE(1);
    else if (width == 4) TAKE(4);
    else TAKE(width);
    PyObject *result = PyBytes_FromStringAndSize(taken, out - taken);
    free(taken);
    return result;
}

static PyObject *replace(PyObject *Py_UNUSED(module), PyObject *args) {
    Column *column, *values;
    const char *mask;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "O&y#O&", to_column, &column, &mask, &size, to_column, &values)) return NULL;
    size_t wanted = 0, used = 0;
    for (Py_ssize_t i = 0; i < size; i++) wanted += mask[i] != 0;
    bool fits = same_length(column->count, (size_t)size) && same_length(wanted, values->count);
    Column *out = fits ? column_over(column) : NULL;
    bool whole = column_keep(out, values);
    for (size_t i = 0; whole && i < column->count; i++)
        out->spans[out->count++] = mask[i] ? text_at(values, used++) : text_at(column, i);
    column_drop(column);
    column_drop(values);
    return column_done(out, whole);
}

HOT uint32_t id_at(const char *ids, size_t row) {
    uint32_t id;
    memcpy(&id, ids + 4 * row, 4);
    return id;
}

static bool ids_below(const char *ids, size_t count, size_t limit) {
    uint32_t most = 0;
    for (size_t i = 0; i < count; i++) most = id_at(ids, i) > most ? id_at(ids, i) : most;
    if (count && most >= limit) PyErr_SetString(PyExc_IndexError, "no such id");
    return !count || most < limit;
}

/* From a long list, only the values that are used get copied. */
static bool pick_listed(Column *out, const char *ids, size_t count, PyObject *values) {
    for (; out->count < count; out->count++) {
        Span text, *picked = &out->spans[out->count];
        uint32_t id = id_at(ids, out->count);
        if (out->count && id == id_at(ids, out->count - 1)) *picked = picked[-1];
        else if (!bytes_span(PyList_GetItem(values, id), &text) || !arena_copy(&out->arena, text, picked)) return false;
    }
    return true;
}

static PyObject *pick(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *given;
    const char *ids;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "y#O", &ids, &size, &given)) return NULL;
    size_t count = (size_t)size / 4;
    Column *out = column_new(count);
    if (out && PyList_Check(given) && (size_t)PyList_Size(given) > count)
        return column_done(out, pick_listed(out, ids, count, given));
    Column *values = out ? as_column(given) : NULL;
    bool whole = column_keep(out, values) && ids_below(ids, count, values->count);
    if (whole) {
        const Column in = *values;
        Span *write = out->spans;
        for (size_t i = 0; i < count; i++) write[i] = text_at(&in, id_at(ids, i));
        out->count = count;
    }
    column_drop(values);
    return column_done(out, whole);
}

static PyObject *look_up(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *ids;
    char *out;
    Py_ssize_t size;
    Py_buffer table;
    if (!PyArg_ParseTuple(args, "y#y*", &ids, &size, &table)) return NULL;
    size_t count = (size_t)size / 4;
    PyObject *codes = ids_below(ids, count, (size_t)table.len) ? new_bytes(count, &out) : NULL;
    if (codes) {
        const char *restrict from = table.buf, *restrict in = ids;
        char *restrict write = out;
        for (size_t i = 0; i < count; i++) write[i] = from[id_at(in, i)];
    }
    PyBuffer_Release(&table);
    return codes;
}

HOT PyObject *combined(PyObject *args, bool both) {
    const char *a, *b;
    char *out;
    Py_ssize_t size, other;
    if (!PyArg_ParseTuple(args, "y#y#", &a, &size, &b, &other) || !same_length((size_t)size, (size_t)other))
        return NULL;
    PyObject *mask = new_bytes((size_t)size, &out);
    const char *restrict first = a, *restrict second = b;
    char *restrict write = out;
    for (Py_ssize_t i = 0, count = mask ? size : 0; i < count; i++)
        write[i] = both ? first[i] & second[i] : first[i] | second[i];
    return mask;
}

static PyObject *both(PyObject *Py_UNUSED(module), PyObject *args) { return combined(args, true); }
static PyObject *either(PyObject *Py_UNUSED(module), PyObject *args) { return combined(args, false); }

PyMethodDef column_functions[] = {
    {"to_list", to_list, METH_O, NULL},
    {"decoded", decoded, METH_O, NULL},
    {"lines_of", lines_of, METH_O, NULL},
    {"chained", chained, METH_O, NULL},
    {"take", take, METH_VARARGS, NULL},
    {"take_items", take_items, METH_VARARGS, NULL},
    {"replace", replace, METH_VARARGS, NULL},
    {"pick", pick, METH_VARARGS, NULL},
    {"look_up", look_up, METH_VARARGS, NULL},
    {"both", both, METH_VARARGS, NULL},
    {"either", either, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
