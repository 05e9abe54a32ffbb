/* Columns of 64-bit numbers or of texts: added up by group, and written as lines. */
#include "cells.h"
#include "table.h"

/* A list of bytes or of numbers, or else a buffer of numbers. */
typedef struct {
    PyObject *list;
    Py_buffer view;
} Column;

typedef struct {
    Column *each;
    Py_ssize_t count, rows;
} Columns;

static void close_columns(Columns *columns) {
    for (Py_ssize_t i = 0; i < columns->count; i++)
        if (!columns->each[i].list) PyBuffer_Release(&columns->each[i].view);
    free(columns->each);
}

/* False, perhaps with no error set, unless all are of a known kind and of one length. */
static bool open_columns(PyObject *tuple, Columns *columns) {
    Py_ssize_t count = PyTuple_Size(tuple);
    *columns = (Columns){calloc((size_t)count + 1, sizeof(Column)), 0, 0};
    while (columns->each && columns->count < count) {
        PyObject *given = PyTuple_GetItem(tuple, columns->count);
        Column *column = &columns->each[columns->count];
        if (PyList_Check(given)) column->list = given;
        else if (!PyObject_CheckBuffer(given) ||
                 PyObject_GetBuffer(given, &column->view, PyBUF_FORMAT | PyBUF_ND) < 0)
            return false;
        Py_ssize_t rows = column->list ? PyList_Size(given) : column->view.len / 8;
        if (!columns->count++) columns->rows = rows;
        if (rows != columns->rows || (!column->list && strcmp(column->view.format, "Q")))
            return false;
    }
    return columns->each;
}

/* False, with no error set, for a number that needs more than 64 bits. */
HOT bool number_at(const Column *column, Py_ssize_t row, uint64_t *number) {
    if (!column->list) {
        *number = load8((const char *)column->view.buf + 8 * row);
        return true;
    }
    *number = PyLong_AsUnsignedLongLong(PyList_GetItem(column->list, row));
    if (*number != UINT64_MAX || !PyErr_Occurred()) return true;
    PyErr_Clear();
    return false;
}

/* The groups' keys and sums, one group after the other. */
static PyObject *flattened(const Table *groups, size_t key_size) {
    size_t sums_size = groups->value_words * 8;
    PyObject *bytes =
        PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(groups->entry_count * (key_size + sums_size)));
    char *out = bytes ? PyBytes_AsString(bytes) : NULL;
    for (uint32_t entry = 0; out && (entry = table_next(groups, entry));) {
        out = put(out, table_key(groups, entry));
        out = put(out, (Span){(const char *)table_value(groups, entry), sums_size});
    }
    return bytes;
}

PyObject *sum_columns(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *tuple;
    unsigned char key_count;
    if (!PyArg_ParseTuple(args, "O!b", &PyTuple_Type, &tuple, &key_count)) return NULL;
    Columns columns;
    bool fits = open_columns(tuple, &columns) && key_count <= columns.count;
    Table groups = {.value_words = (size_t)(1 + columns.count - key_count)};
    uint64_t key[UCHAR_MAX], value;
    for (Py_ssize_t row = 0; fits && row < columns.rows; row++) {
        for (int i = 0; fits && i < key_count; i++) fits = number_at(&columns.each[i], row, &key[i]);
        uint32_t entry = fits ? table_get(&groups, (Span){(const char *)key, 8u * key_count}) : 0;
        if (!(fits = entry)) break;
        uint64_t *sum = table_value(&groups, entry);
        ++*sum++;
        for (Py_ssize_t i = key_count; fits && i < columns.count; i++, sum++)
            fits = number_at(&columns.each[i], row, &value) &&
                   !__builtin_add_overflow(*sum, value, sum);
    }
    PyObject *result = fits ? flattened(&groups, 8u * key_count) : give_up(NULL);
    table_clear(&groups);
    close_columns(&columns);
    return result;
}

#define LINE_ROOM 8192 /* longer lines are left to Python */

HOT bool put_text(char **out, const char *limit, Span text) {
    if (text.size > (size_t)(limit - *out)) return false;
    *out = put(*out, text);
    return true;
}

HOT bool put_value(char **out, const char *limit, const Column *column, Py_ssize_t row) {
    PyObject *item = column->list ? PyList_GetItem(column->list, row) : NULL;
    Span text;
    if (item && PyBytes_CheckExact(item)) return bytes_span(item, &text) && put_text(out, limit, text);
    char digits[NUMBER_ROOM];
    uint64_t number;
    return number_at(column, row, &number) &&
           put_text(out, limit, span(digits + 1, put_number(digits, number)));
}

PyObject *render_columns(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *texts, *tuple;
    if (!PyArg_ParseTuple(args, "O!O!", &PyTuple_Type, &texts, &PyTuple_Type, &tuple)) return NULL;
    Columns columns;
    bool fits = open_columns(tuple, &columns) && PyTuple_Size(texts) == columns.count + 1;
    Span *pieces = calloc((size_t)columns.count + 1, sizeof(Span));
    fits = fits && pieces;
    for (Py_ssize_t i = 0; fits && i <= columns.count; i++)
        fits = bytes_span(PyTuple_GetItem(texts, i), &pieces[i]);
    PyObject *lines = fits ? PyList_New(0) : NULL;
    for (Py_ssize_t row = 0; lines && fits && row < columns.rows; row++) {
        char line[LINE_ROOM], *out = line, *limit = line + sizeof line;
        fits = put_text(&out, limit, pieces[0]);
        for (Py_ssize_t i = 0; fits && i < columns.count; i++)
            fits = put_value(&out, limit, &columns.each[i], row) &&
                   put_text(&out, limit, pieces[i + 1]);
        fits = fits && append_bytes(lines, line, out);
    }
    free(pieces);
    close_columns(&columns);
    return lines && fits ? lines : give_up(lines);
}
