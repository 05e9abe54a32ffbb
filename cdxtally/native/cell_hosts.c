/* The hosts of cells: finds those that Python must judge, and gives cells new hosts and periods. */
#include "cells.h"

typedef struct {
    Span last, last_two; /* labels; all of the host if it has too few */
    bool is_plain;
} Endings;

/* Free of branches, since the place of a dot or a digit cannot be predicted. */
static inline Endings endings_of(Span host) {
    const char *end = host.at + host.size, *last = host.at, *before = host.at;
    bool plain = true;
    for (const char *at = host.at; at < end; at++) {
        bool dot = *at == '.';
        plain &= ((unsigned char)(*at - 'a') < 26) | is_digit(*at) | (*at == '-') | (*at == '_') |
                 (dot & (at > last));
        uintptr_t mask = -(uintptr_t)dot;
        before += (uintptr_t)(last - before) & mask;
        last += (uintptr_t)(at + 1 - last) & mask;
    }
    plain = plain && last > host.at && last < end && *last >= 'a';
    return (Endings){span(last, end), span(before, end), plain};
}

static int is_in(PyObject *set, Span text) {
    PyObject *key = new_bytes(text);
    int found = key ? PySet_Contains(set, key) : -1;
    Py_XDECREF(key);
    return found;
}

PyObject *sift_hosts(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *cells, *watched, *odd, *long_hosts, *whole, *endings;
    if (!PyArg_ParseTuple(args, "O!O!", &PyList_Type, &cells, &PyFrozenSet_Type, &watched))
        return NULL;
    PyObject *result = Py_BuildValue("[][][][]");
    if (!result || !PyArg_ParseTuple(result, "OOOO", &odd, &long_hosts, &whole, &endings))
        return give_up(result);
    Cell cell, before = {0};
    for (Py_ssize_t i = 0, size = PyList_Size(cells); i < size; i++, before = cell) {
        if (!cell_at(cells, i, &cell)) return give_up(result);
        if (i && equal(cell.host, before.host)) continue;
        Endings labels = endings_of(cell.host);
        Span two = labels.last_two;
        if (!labels.is_plain) {
            if (!append_span(odd, cell.host)) return give_up(result);
            continue;
        }
        bool is_long = two.size < cell.host.size;
        int found = is_in(watched, two);
        if (!found) found = is_in(watched, labels.last);
        if (found < 0 || (is_long && !append_span(long_hosts, cell.host)) ||
            (found && !append_span(is_long ? endings : whole, two)))
            return give_up(result);
    }
    return result;
}

/* Leaves `*text` as it is if the dictionary lacks it. The dictionary keeps the new text alive. */
static int look_up(PyObject *dictionary, Span *text) {
    if (!PyDict_Size(dictionary)) return 0;
    PyObject *key = new_bytes(*text), *value = key ? PyDict_GetItemWithError(dictionary, key) : NULL;
    Py_XDECREF(key);
    if (!value) return PyErr_Occurred() ? -1 : 0;
    return bytes_span(value, text) ? 1 : -1;
}

static int is_under(Span host, PyObject *domains) {
    for (Py_ssize_t i = 0, size = PyTuple_Size(domains); i < size; i++) {
        Span domain;
        if (!bytes_span(PyTuple_GetItem(domains, i), &domain)) return -1;
        if (domain.size > host.size) continue;
        const char *start = host.at + (host.size - domain.size);
        if ((start == host.at || start[-1] == '.') && same(start, domain.at, domain.size)) return 1;
    }
    return 0;
}

/* The host that a cell is given. With no text, the cell is dropped. */
static bool new_host(Span *host, PyObject *rows, PyObject *under, bool cut) {
    int found = look_up(rows, host);
    if (found) return found > 0;
    int kept = PyTuple_Size(under) ? is_under(*host, under) : 1;
    if (!kept) host->size = 0;
    else if (cut) *host = endings_of(*host).last_two;
    return kept >= 0;
}

PyObject *relabel_cells(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *cells, *rows, *under, *periods, *result;
    int cut;
    if (!PyArg_ParseTuple(args, "O!O!O!pO!", &PyList_Type, &cells, &PyDict_Type, &rows,
                          &PyTuple_Type, &under, &cut, &PyDict_Type, &periods) ||
        !(result = PyList_New(0)))
        return NULL;
    Cell cell, before = {0};
    Span host = {0};
    for (Py_ssize_t i = 0, size = PyList_Size(cells); i < size; i++, before = cell) {
        if (!cell_at(cells, i, &cell)) return give_up(result);
        if (!i || !equal(cell.host, before.host)) {
            host = cell.host;
            if (!new_host(&host, rows, under, cut)) return give_up(result);
        }
        Span period = cell.period;
        if (look_up(periods, &period) < 0) return give_up(result);
        if (!host.size || !period.size) continue;
        if (equal(host, cell.host) && equal(period, cell.period)) {
            if (PyList_Append(result, PyList_GetItem(cells, i)) < 0) return give_up(result);
            continue;
        }
        char line[CELL_ROOM];
        if (host.size + 1 + period.size + cell.counters.size > sizeof line) return give_up(result);
        char *out = put(line, host);
        *out++ = ' ';
        if (!append_bytes(result, line, put(put(out, period), cell.counters))) return give_up(result);
    }
    return result;
}
