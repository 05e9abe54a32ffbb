/* Cells added up and weeded out. */
#include "cells.h"

static PyObject *fold(PyObject *Py_UNUSED(module), PyObject *cells) {
    Py_ssize_t size = PyList_Size(cells), next;
    PyObject *folded = size < 0 ? NULL : PyList_New(0);
    Cell cell, following;
    if (!folded || (size && !cell_at(cells, 0, &following))) return give_up(folded);
    for (Py_ssize_t first = 0; first < size; first = next) {
        uint64_t sums[COUNTER_LIMIT];
        int count = 0;
        cell = following;
        for (next = first + 1; next < size; next++) {
            if (!cell_at(cells, next, &following)) return give_up(folded);
            if (!equal(cell.key, following.key)) break;
            if (next == first + 1)
                count = add_counters(cell.counters, memset(sums, 0, sizeof sums), COUNTER_LIMIT);
            if (count < 0 || add_counters(following.counters, sums, COUNTER_LIMIT) != count)
                return give_up(folded);
        }
        if (next == first + 1) {
            if (PyList_Append(folded, PyList_GetItem(cells, first)) < 0) return give_up(folded);
            continue;
        }
        if (cell.key.size > TEXT_LIMIT) return give_up(folded);
        char line[CELL_ROOM], *out = put(line, cell.key);
        for (int i = 0; i < count; i++) out = put_number(out, sums[i]);
        if (!append_bytes(folded, line, out)) return give_up(folded);
    }
    return folded;
}

static inline bool is_later(Span a, Span b) {
    return a.size == b.size ? memcmp(a.at, b.at, a.size) > 0 : a.size > b.size;
}

static PyObject *collapse(PyObject *Py_UNUSED(module), PyObject *cells) {
    Py_ssize_t size = PyList_Size(cells), next = 0;
    PyObject *rows = size < 0 ? NULL : PyList_New(0);
    Cell cell;
    if (!rows || (size && !cell_at(cells, 0, &cell))) return give_up(rows);
    while (next < size) {
        uint64_t sums[COUNTER_LIMIT] = {0};
        Span host = cell.host, last = cell.key;
        int count = -1;
        do {
            int added = add_counters(cell.counters, sums, COUNTER_LIMIT);
            if (added < 0 || (count >= 0 && added != count)) return give_up(rows);
            count = added;
            if (is_later(cell.key, last)) last = cell.key;
            if (++next < size && !cell_at(cells, next, &cell)) return give_up(rows);
        } while (next < size && equal(cell.host, host));
        if (last.size > TEXT_LIMIT) return give_up(rows);
        char line[CELL_ROOM], *out = put(line, last);
        for (int i = 0; i < count; i++) out = put_number(out, sums[i]);
        if (!append_bytes(rows, line, out)) return give_up(rows);
    }
    return rows;
}

static PyObject *drop_zeros(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *cells, *kept;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(args, "O!n", &PyList_Type, &cells, &count) || !(kept = PyList_New(0)))
        return NULL;
    for (Py_ssize_t i = 0, size = PyList_Size(cells); i < size; i++) {
        Cell cell;
        if (!cell_at(cells, i, &cell)) return give_up(kept);
        const char *at = cell.counters.at, *end = at + cell.counters.size;
        Py_ssize_t zeros = 0; /* no number has a leading 0 */
        for (; zeros < count && end - at >= 2 && at[1] == '0'; at += 2) zeros++;
        if (zeros < count && PyList_Append(kept, PyList_GetItem(cells, i)) < 0) return give_up(kept);
    }
    return kept;
}

PyMethodDef cell_functions[] = {
    {"parse_summary", parse_summary, METH_VARARGS, NULL},
    {"parse_totals", parse_totals, METH_VARARGS, NULL},
    {"format_summary", format_summary, METH_VARARGS, NULL},
    {"fold", fold, METH_O, NULL},
    {"collapse", collapse, METH_O, NULL},
    {"drop_zeros", drop_zeros, METH_VARARGS, NULL},
    {"sift_hosts", sift_hosts, METH_VARARGS, NULL},
    {"relabel_cells", relabel_cells, METH_VARARGS, NULL},
    {"cell_columns", cell_columns, METH_VARARGS, NULL},
    {"join_cells", join_cells, METH_VARARGS, NULL},
    {"sum_columns", sum_columns, METH_VARARGS, NULL},
    {"render_columns", render_columns, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
