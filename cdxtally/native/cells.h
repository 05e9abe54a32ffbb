/* Cell lines, `host period counter...`: what the kernels over them share. */
#ifndef CDXTALLY_CELLS_H
#define CDXTALLY_CELLS_H

#include "marks.h"

#define PERIOD_LIMIT 6
#define TAG_LIMIT 8
#define CELL_ROOM (TEXT_LIMIT + 1 + PERIOD_LIMIT + TAG_LIMIT + COUNTER_LIMIT * NUMBER_ROOM)

typedef struct {
    Span host, period, key, counters; /* key: host and period; counters: from the first space */
} Cell;

static inline const char *space_or_end(const char *at, const char *end) {
    while ((at = next_mark(at, end, ' ', ' ')) < end && *at != ' ') at++;
    return at;
}

static inline bool cell_at(PyObject *cells, Py_ssize_t position, Cell *cell) {
    Span line;
    if (!bytes_span(PyList_GetItem(cells, position), &line)) return false;
    const char *end = line.at + line.size, *host_end = space_or_end(line.at, end);
    const char *period = host_end + (host_end < end), *key_end = space_or_end(period, end);
    *cell = (Cell){span(line.at, host_end), span(period, key_end), span(line.at, key_end),
                   span(key_end, end)};
    return true;
}

/* Adds a cell's counters to `sums`, and returns how many it has, or -1 if they do not fit. */
static inline int add_counters(Span counters, uint64_t *sums, int room) {
    const char *at = counters.at, *end = at + counters.size;
    int count = 0;
    for (uint64_t value; at < end; count++) {
        Span digits = span(at + 1, skip_digits(at + 1, end));
        if (count == room || !read_number(digits, end, &value) ||
            __builtin_add_overflow(sums[count], value, &sums[count]))
            return -1;
        at += 1 + digits.size;
    }
    return count;
}

/* Ends a function whose result is not needed any more: an error if one is set, else None. */
static inline PyObject *give_up(PyObject *result) {
    Py_XDECREF(result);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static inline bool read_names(PyObject *tuple, Span *names, int *count) {
    Py_ssize_t size = PyTuple_Size(tuple);
    if (size > COUNTER_LIMIT) PyErr_SetString(PyExc_ValueError, "too many names");
    if (size < 0 || size > COUNTER_LIMIT) return false;
    for (*count = 0; *count < size; ++*count)
        if (!bytes_span(PyTuple_GetItem(tuple, *count), &names[*count])) return false;
    return true;
}

static inline PyObject *new_bytes(Span text) {
    return PyBytes_FromStringAndSize(text.at, (Py_ssize_t)text.size);
}

static inline bool append_span(PyObject *list, Span text) {
    return append_bytes(list, text.at, text.at + text.size);
}

typedef PyObject *CellKernel(PyObject *module, PyObject *args);
CellKernel parse_summary, parse_totals, format_summary; /* summary_text.c */
CellKernel sift_hosts, relabel_cells;                   /* cell_hosts.c */
CellKernel cell_columns, join_cells;                    /* cell_columns.c */
CellKernel sum_columns, render_columns;                 /* columns.c */

#endif
