/* Cell lines, `host period counter...`: what the kernels over them share. */
#ifndef CDXTALLY_CELLS_H
#define CDXTALLY_CELLS_H

#include "column.h"

typedef struct {
    Span host, period, key, counters; /* key: host and period; counters: from the first space */
} Cell;

HOT Cell cell_at(const Column *cells, size_t row) {
    Span line = text_at(cells, row), host = {line.at, find_padded(line, ' ')};
    Span period = after(line, host.size + (host.size < line.size));
    period.size = find_padded(period, ' ');
    const char *key_end = period.at + period.size;
    return (Cell){host, period, span(line.at, key_end), span(key_end, line.at + line.size)};
}

/* Adds up to `room` of a cell's counters to sums that lie `stride` apart. Returns how many it
 * added, or -1 if one does not fit. */
HOT int add_counters(Span counters, uint64_t *sums, size_t stride, int room) {
    const char *at = counters.at, *end = at + counters.size;
    int count = 0;
    for (uint64_t value; at < end && count < room; count++, sums += stride) {
        if (end - at > 2 && at[2] == ' ' && is_digit(at[1])) { /* most have one digit */
            value = (uint64_t)(at[1] - '0');
            at += 2;
        } else {
            Span digits = {at + 1, find_padded(span(at + 1, end), ' ')};
            if (!read_number(digits, end + SLACK, &value)) return -1;
            at += 1 + digits.size;
        }
        if (__builtin_add_overflow(*sums, value, sums)) return -1;
    }
    return count;
}

/* Makes room for one more text of up to `size` bytes, which `end_text` then keeps. */
HOT char *start_text(Column *column, size_t size) {
    bool fits = column->count < column->room || column_reserve(column, column->count + 1);
    char *room = fits ? arena_room(&column->arena, size) : NULL;
    if (!room) PyErr_NoMemory();
    return room;
}

HOT void end_text(Column *column, char *end) {
    column->spans[column->count++] = span(column->arena.at, end);
    column->arena.at = end;
}

/* The result if it is whole. Otherwise an error if one is set, or None, which leaves the batch
 * to Python. */
static inline PyObject *or_declined(void *result, bool whole) {
    if (result && whole) return result;
    Py_XDECREF((PyObject *)result);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

typedef PyObject *Kernel(PyObject *module, PyObject *args);
Kernel parse_summary, parse_totals, format_summary; /* summary_text.c */
Kernel counter_columns, join_cells;                 /* cell_columns.c */
Kernel sum_columns, decimals, where_zero;           /* numbers.c */

#endif
