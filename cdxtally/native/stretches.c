/* Kernels that reduce columns. stretches.py defines them. */
#include "column.h"
#include "table.h"

static PyObject *stretch_ids(PyObject *Py_UNUSED(module), PyObject *mask) {
    Span starts;
    char *out;
    PyObject *ids = bytes_span(mask, &starts) ? new_bytes(4 * starts.size, &out) : NULL;
    uint32_t id = 0;
    for (size_t row = 0; ids && row < starts.size; row++) {
        id += row && starts.at[row];
        memcpy(out + 4 * row, &id, 4);
    }
    return ids;
}

static PyObject *least(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *starts;
    Py_ssize_t size;
    Column *column;
    char *out;
    if (!PyArg_ParseTuple(args, "y#O&", &starts, &size, to_column, &column)) return NULL;
    PyObject *mask = same_length(column->count, (size_t)size) ? new_bytes(column->count, &out) : NULL;
    for (size_t row = 0, best = 0; mask && row < column->count; row++) {
        bool is_first = !row || starts[row];
        if (!(out[row] = is_first || compare_padded(text_at(column, row), text_at(column, best)) < 0)) continue;
        if (!is_first) out[best] = 0;
        best = row;
    }
    column_drop(column);
    return mask;
}

static PyObject *count_codes(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *starts, *codes;
    Py_ssize_t rows, size;
    unsigned char width;
    if (!PyArg_ParseTuple(args, "y#y#b", &starts, &rows, &codes, &size, &width)) return NULL;
    Column *out = same_length((size_t)rows, (size_t)size) ? column_new((size_t)rows) : NULL;
    bool whole = out;
    uint32_t counts[256] = {0}; /* those from `width` on are never read */
    for (Py_ssize_t row = 0; whole && row < rows;) {
        memset(counts, 0, 4 * (size_t)width);
        do counts[(uint8_t)codes[row++]]++;
        while (row < rows && !starts[row]);
        whole = arena_copy(&out->arena, (Span){(const char *)counts, 4 * (size_t)width}, &out->spans[out->count++]);
    }
    return column_done(out, whole);
}

static PyObject *outweighs(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *starts;
    const uint8_t *codes, *pro, *con;
    Py_ssize_t rows, size, pros, cons, bar, count = 0;
    if (!PyArg_ParseTuple(args, "y#y#y#y#n", &starts, &rows, &codes, &size, &pro, &pros, &con, &cons, &bar)) return NULL;
    if (!same_length((size_t)rows, (size_t)size) || !same_length((size_t)pros, 256) || !same_length((size_t)cons, 256))
        return NULL;
    for (Py_ssize_t row = 0; row < rows; row++) count += !row || starts[row];
    char *out;
    PyObject *mask = new_bytes((size_t)count, &out);
    for (Py_ssize_t row = 0, at = 0, weight = 0; mask && row < rows; row++) {
        bool is_first = row && starts[row];
        weight = (is_first ? 0 : weight) + pro[codes[row]] - con[codes[row]];
        out[at += is_first] = weight > bar;
    }
    return mask;
}

static PyObject *frequent(PyObject *Py_UNUSED(module), PyObject *args) {
    Column *column;
    Py_ssize_t fewest;
    if (!PyArg_ParseTuple(args, "O&n", to_column, &column, &fewest)) return NULL;
    Table table = {.value_words = 1};
    PyObject *found = PyDict_New();
    for (size_t row = 0; found && row < column->count; row++) {
        uint32_t entry = table_get(&table, text_at(column, row));
        if (entry) ++*table_value(&table, entry);
        else Py_CLEAR(found);
    }
    for (uint32_t entry = 0; found && (entry = table_next(&table, entry));) {
        Py_ssize_t count = (Py_ssize_t)*table_value(&table, entry);
        if (count < fewest) continue;
        Span text = table_key(&table, entry);
        PyObject *key = PyBytes_FromStringAndSize(text.at, (Py_ssize_t)text.size);
        PyObject *value = key ? PyLong_FromSsize_t(count) : NULL;
        if (!value || PyDict_SetItem(found, key, value) < 0) Py_CLEAR(found);
        Py_XDECREF(key);
        Py_XDECREF(value);
    }
    table_clear(&table);
    column_drop(column);
    return found || PyErr_Occurred() ? found : PyErr_NoMemory();
}

HOT Span without_zeros(Span digits) {
    while (digits.size > 1 && *digits.at == '0') digits = after(digits, 1);
    return digits;
}

/* Digit by digit, so that no number is too large. */
static PyObject *excess(PyObject *Py_UNUSED(module), PyObject *args) {
    Column *a, *b;
    if (!PyArg_ParseTuple(args, "O&O&", to_column, &a, to_column, &b)) return NULL;
    Column *out = same_length(a->count, b->count) ? column_new(a->count) : NULL;
    bool whole = out;
    for (size_t row = 0; whole && row < a->count; row++) {
        Span one = without_zeros(text_at(a, row)), other = without_zeros(text_at(b, row));
        if (one.size == other.size ? compare_padded(one, other) < 0 : one.size < other.size) other = one;
        char *digits = arena_room(&out->arena, one.size);
        if (!(whole = digits)) break;
        for (size_t back = 1, borrow = 0; back <= one.size; back++) {
            int digit = one.at[one.size - back] - (back <= other.size ? other.at[other.size - back] : '0') - (int)borrow;
            borrow = digit < 0;
            digits[one.size - back] = (char)('0' + digit + (borrow ? 10 : 0));
        }
        out->spans[out->count++] = without_zeros(span(digits, out->arena.at = digits + one.size));
    }
    column_drop(a);
    column_drop(b);
    return column_done(out, whole);
}

static PyObject *buckets(PyObject *Py_UNUSED(module), PyObject *args) {
    Column *column;
    int count;
    char *out = NULL;
    if (!PyArg_ParseTuple(args, "O&i", to_column, &column, &count)) return NULL;
    PyObject *codes = count > 0 && count <= 256 ? new_bytes(column->count, &out)
                                                : PyErr_Format(PyExc_ValueError, "1 to 256 buckets are needed");
    for (size_t row = 0; codes && row < column->count; row++) {
        Span text = text_at(column, row);
        if (row && equal_padded(text, text_at(column, row - 1))) {
            out[row] = out[row - 1];
            continue;
        }
        uint64_t sum = 0;
        for (size_t i = 0; i < text.size; i++) sum += (uint8_t)text.at[i];
        out[row] = (char)(sum % (uint64_t)count);
    }
    column_drop(column);
    return codes;
}

PyMethodDef stretch_functions[] = {
    {"stretch_ids", stretch_ids, METH_O, NULL},
    {"least", least, METH_VARARGS, NULL},
    {"count_codes", count_codes, METH_VARARGS, NULL},
    {"outweighs", outweighs, METH_VARARGS, NULL},
    {"frequent", frequent, METH_VARARGS, NULL},
    {"excess", excess, METH_VARARGS, NULL},
    {"buckets", buckets, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
