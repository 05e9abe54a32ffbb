/* Cells added up: those of one host and period, or all those of one host. */
#include "cells.h"

HOT bool is_later(Span a, Span b) {
    return a.size == b.size ? compare_padded(a, b) > 0 : a.size > b.size;
}

/* Appends the sum of the cells from `first` up to `end`, under the latest of their periods. */
static bool append_sum(Column *out, const Column *cells, size_t first, size_t end) {
    uint64_t sums[COUNTER_LIMIT + 1] = {0};
    Span key = {0};
    int count = 0;
    for (size_t row = first; row < end; row++) {
        Cell cell = cell_at(cells, row);
        int added = add_counters(cell.counters, sums, 1, COUNTER_LIMIT + 1);
        if (added < 0 || added > COUNTER_LIMIT || (row > first && added != count)) return false;
        count = added;
        if (row == first || is_later(cell.key, key)) key = cell.key;
    }
    char *at = start_text(out, key.size + (size_t)count * NUMBER_ROOM);
    if (!at) return false;
    at = put_padded(at, key);
    for (int i = 0; i < count; i++) at = put_number(at, sums[i]);
    end_text(out, at);
    return true;
}

HOT bool starts_with_field(Span line, Span start) {
    return line.size >= start.size && mismatch(line.at, start.at, start.size) >= start.size &&
           (line.size == start.size || line.at[start.size] == ' ');
}

HOT PyObject *add_up(PyObject *texts, bool by_period) {
    Column *cells = as_column(texts), *out = column_over(cells);
    bool whole = out;
    for (size_t first = 0, next; whole && first < cells->count; first = next) {
        Cell cell = cell_at(cells, first);
        Span common = by_period ? cell.key : cell.host;
        next = first + 1;
        while (next < cells->count && starts_with_field(text_at(cells, next), common)) next++;
        if (next == first + 1) out->spans[out->count++] = text_at(cells, first);
        else whole = append_sum(out, cells, first, next);
    }
    column_drop(cells);
    return or_declined(out, whole);
}

static PyObject *fold(PyObject *Py_UNUSED(module), PyObject *cells) { return add_up(cells, true); }

static PyObject *collapse(PyObject *Py_UNUSED(module), PyObject *cells) {
    return add_up(cells, false);
}

PyMethodDef cell_functions[] = {
    {"parse_summary", parse_summary, METH_VARARGS, NULL},
    {"parse_totals", parse_totals, METH_VARARGS, NULL},
    {"format_summary", format_summary, METH_VARARGS, NULL},
    {"fold", fold, METH_O, NULL},
    {"collapse", collapse, METH_O, NULL},
    {"counter_columns", counter_columns, METH_VARARGS, NULL},
    {"join_cells", join_cells, METH_VARARGS, NULL},
    {"sum_columns", sum_columns, METH_VARARGS, NULL},
    {"decimals", decimals, METH_O, NULL},
    {"where_zero", where_zero, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
