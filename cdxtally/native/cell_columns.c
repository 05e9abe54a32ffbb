/* Cells as columns of 64-bit numbers: a row for each cell, or several archives side by side. */
#include "cells.h"
#include "table.h"

#define NUMBER_LIMIT ((Py_ssize_t)1 << 40) /* in one result, so that its size cannot overflow */

/* Gives each distinct text its position in `texts`. */
typedef struct {
    Table ids;
    PyObject *texts;
} Dictionary;

static inline bool id_of(Dictionary *dictionary, Span text, uint64_t *id) {
    uint32_t entry = table_find(&dictionary->ids, text);
    if (!entry) {
        if (!(entry = table_add(&dictionary->ids, text))) return false;
        *table_value(&dictionary->ids, entry) = (uint64_t)PyList_Size(dictionary->texts);
        if (!append_span(dictionary->texts, text)) return false;
    }
    *id = *table_value(&dictionary->ids, entry);
    return true;
}

static void close_dictionary(Dictionary *dictionary) {
    table_clear(&dictionary->ids);
    Py_XDECREF(dictionary->texts);
}

/* Zeroed columns, end to end in one bytes object. */
static PyObject *new_columns(Py_ssize_t count, Py_ssize_t rows, uint64_t **numbers) {
    if (rows && count > NUMBER_LIMIT / rows) return PyErr_NoMemory();
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, count * rows * 8);
    if (bytes) *numbers = memset(PyBytes_AsString(bytes), 0, (size_t)(count * rows * 8));
    return bytes;
}

/* Adds a cell's first `count` counters to one row of as many columns. */
HOT bool add_to_row(Span counters, uint64_t *row, Py_ssize_t stride, int count) {
    const char *at = counters.at, *end = at + counters.size;
    for (uint64_t value; count--; row += stride) {
        if (end - at > 2 && at[2] == ' ' && is_digit(at[1])) {
            value = (uint64_t)(at[1] - '0');
            at += 2;
        } else {
            if (at == end) return false;
            Span digits = span(at + 1, skip_digits(at + 1, end));
            if (!read_number(digits, end, &value)) return false;
            at += 1 + digits.size;
        }
        if (__builtin_add_overflow(*row, value, row)) return false;
    }
    return true;
}

PyObject *cell_columns(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *cells;
    unsigned char width;
    if (!PyArg_ParseTuple(args, "O!b", &PyList_Type, &cells, &width)) return NULL;
    Py_ssize_t size = PyList_Size(cells);
    uint64_t *row = NULL, host_count = 0;
    Dictionary periods = {{.value_words = 1}, PyList_New(0)};
    PyObject *hosts = PyList_New(0), *numbers = new_columns(2 + width, size, &row);
    bool fits = periods.texts && hosts && numbers;
    Cell cell, before = {0};
    for (Py_ssize_t i = 0; fits && i < size; i++, row++, before = cell) {
        if (!(fits = cell_at(cells, i, &cell))) break;
        if (!i || !equal(cell.host, before.host)) fits = append_span(hosts, cell.host), host_count++;
        row[0] = host_count - 1;
        fits = fits && id_of(&periods, cell.period, row + size) &&
               add_to_row(cell.counters, row + 2 * size, size, width);
    }
    PyObject *result = fits ? PyTuple_Pack(3, hosts, periods.texts, numbers) : give_up(NULL);
    close_dictionary(&periods);
    Py_XDECREF(hosts);
    Py_XDECREF(numbers);
    return result;
}

/* A cell whose period is tagged, as in `2020:1`. Its `period` and `key` leave the tag out. */
typedef struct {
    Cell cell;
    uint64_t period, archive;
} TaggedCell;

HOT bool tagged_cell_at(PyObject *cells, Py_ssize_t position, TaggedCell *tagged) {
    Cell *cell = &tagged->cell;
    if (!cell_at(cells, position, cell)) return false;
    const char *tag_end = cell->counters.at, *end = tag_end + cell->counters.size;
    const char *colon = skip_digits(cell->period.at, tag_end);
    cell->period = span(cell->period.at, colon);
    cell->key = span(cell->key.at, colon);
    return colon < tag_end && read_number(cell->period, end, &tagged->period) &&
           read_number(span(colon + 1, tag_end), end, &tagged->archive);
}

PyObject *join_cells(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *cells;
    int archives, by_period;
    unsigned char width;
    if (!PyArg_ParseTuple(args, "O!ibp", &PyList_Type, &cells, &archives, &width, &by_period))
        return NULL;
    if (archives < 1) return PyErr_Format(PyExc_ValueError, "no archives");
    Py_ssize_t size = PyList_Size(cells), next = 0, each = 1 + width;
    uint64_t *row = NULL;
    Dictionary periods = {{.value_words = 1}, PyList_New(0)};
    Dictionary holders = {{.value_words = 1}, PyList_New(0)};
    PyObject *hosts = PyList_New(0), *numbers = new_columns(2 + archives * each, size, &row);
    char *holds = malloc((size_t)archives);
    TaggedCell at;
    bool fits = periods.texts && holders.texts && hosts && numbers && holds &&
                (!size || tagged_cell_at(cells, 0, &at));
    for (; fits && next < size; row++) {
        Cell first = at.cell;
        memset(holds, 0, (size_t)archives);
        do {
            if (!(fits = at.archive < (uint64_t)archives)) break;
            uint64_t *last = row + (2 + (Py_ssize_t)at.archive * each) * size;
            holds[at.archive] = 1;
            if (at.period > *last) *last = at.period;
            fits = add_to_row(at.cell.counters, last + size, size, width) &&
                   (++next == size || tagged_cell_at(cells, next, &at));
        } while (fits && next < size &&
                 (by_period ? equal(at.cell.key, first.key) : equal(at.cell.host, first.host)));
        fits = fits && append_span(hosts, first.host) &&
               id_of(&periods, by_period ? first.period : (Span){"0", 1}, row) &&
               id_of(&holders, (Span){holds, (size_t)archives}, row + size);
    }
    PyObject *result =
        fits ? PyTuple_Pack(4, hosts, periods.texts, holders.texts, numbers) : give_up(NULL);
    close_dictionary(&periods);
    close_dictionary(&holders);
    Py_XDECREF(hosts);
    Py_XDECREF(numbers);
    free(holds);
    return result;
}
