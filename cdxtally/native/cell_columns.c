/* Cells as columns of 64-bit numbers: a row for each cell, or several archives side by side. */
#include "cells.h"

/* Zeroed columns, end to end in one bytes object. */
static PyObject *new_numbers(size_t columns, size_t rows, uint64_t **numbers) {
    size_t size;
    char *at;
    if (__builtin_mul_overflow(columns * 8, rows, &size) || size > PY_SSIZE_T_MAX)
        return PyErr_NoMemory();
    PyObject *bytes = new_bytes(size, &at);
    if (bytes) *numbers = memset(at, 0, size);
    return bytes;
}

PyObject *counter_columns(PyObject *Py_UNUSED(module), PyObject *args) {
    Column *cells;
    unsigned char width;
    if (!PyArg_ParseTuple(args, "O&b", to_column, &cells, &width)) return NULL;
    uint64_t *numbers = NULL;
    PyObject *result = new_numbers(width, cells->count, &numbers);
    bool whole = result;
    for (size_t row = 0; whole && row < cells->count; row++)
        whole = add_counters(cell_at(cells, row).counters, numbers + row, cells->count, width) == width;
    column_drop(cells);
    return or_declined(result, whole);
}

/* Reads a period with its tag, such as `2020:1`. */
HOT bool read_tagged(Span text, uint64_t *period, uint64_t *archive) {
    size_t colon = find_padded(text, ':');
    const char *readable = text.at + text.size + SLACK;
    return colon < text.size && read_number((Span){text.at, colon}, readable, period) &&
           read_number(after(text, colon + 1), readable, archive);
}

/* `starts` marks the first cell of each row. Gives each row's holders, as a byte for each archive,
 * and the columns of each archive: its last period, then its counters. */
PyObject *join_cells(PyObject *Py_UNUSED(module), PyObject *args) {
    Column *cells;
    const char *starts;
    Py_ssize_t size;
    int archives;
    unsigned char width;
    if (!PyArg_ParseTuple(args, "O&y#ib", to_column, &cells, &starts, &size, &archives, &width))
        return NULL;
    size_t rows = 0, each = 1u + width;
    for (Py_ssize_t i = 0; i < size; i++) rows += starts[i] != 0;
    bool whole = same_length(cells->count, (size_t)size) && archives > 0 && (!size || *starts);
    uint64_t *numbers = NULL, period, archive;
    PyObject *words = whole ? new_numbers((size_t)archives * each, rows, &numbers) : NULL;
    Column *holders = words ? column_new(rows) : NULL;
    char *holds = NULL;
    whole = holders;
    for (size_t i = 0; whole && i < cells->count; i++) {
        if (starts[i]) {
            holds = start_text(holders, (size_t)archives);
            if (!(whole = holds)) break;
            end_text(holders, (char *)memset(holds, 0, (size_t)archives) + archives);
        }
        Cell cell = cell_at(cells, i);
        if (!(whole = read_tagged(cell.period, &period, &archive) && archive < (uint64_t)archives))
            break;
        uint64_t *last = numbers + archive * each * rows + (holders->count - 1);
        holds[archive] = 1;
        if (period > *last) *last = period;
        whole = !width || add_counters(cell.counters, last + rows, rows, width) == width;
    }
    PyObject *result = whole ? PyTuple_Pack(2, holders, words) : NULL;
    Py_XDECREF(words);
    column_drop(holders);
    column_drop(cells);
    return or_declined(result, whole);
}
