/* Columns of whole numbers: added up by group, masked, and written as text. */
#include "cells.h"
#include "table.h"

/* A list of Python's numbers, or else a buffer of 32-bit or 64-bit ones. */
typedef struct {
    PyObject *list;
    Py_buffer view;
    size_t count;
} Numbers;

/* False, perhaps with no error set, for any other kind. Close it in either case. */
static bool open_numbers(PyObject *given, Numbers *numbers) {
    *numbers = (Numbers){0};
    if (PyList_Check(given)) {
        *numbers = (Numbers){.list = given, .count = (size_t)PyList_Size(given)};
        return true;
    }
    Py_buffer *view = &numbers->view;
    if (!PyObject_CheckBuffer(given) || PyObject_GetBuffer(given, view, PyBUF_FORMAT | PyBUF_ND) < 0)
        return false;
    if (strcmp(view->format, "Q") && strcmp(view->format, "I")) return false;
    numbers->count = (size_t)(view->len / view->itemsize);
    return true;
}

static void close_numbers(Numbers *numbers) { PyBuffer_Release(&numbers->view); }

/* False, with no error set, for a number that needs more than 64 bits. */
HOT bool number_at(const Numbers *numbers, size_t row, uint64_t *number) {
    const char *words = numbers->view.buf;
    if (numbers->view.itemsize == 8) {
        *number = load8(words + 8 * row);
    } else if (numbers->view.itemsize == 4) {
        uint32_t word;
        memcpy(&word, words + 4 * row, 4);
        *number = word;
    } else {
        *number = PyLong_AsUnsignedLongLong(PyList_GetItem(numbers->list, (Py_ssize_t)row));
        if (*number == UINT64_MAX && PyErr_Occurred()) return PyErr_Clear(), false;
    }
    return true;
}

/* The groups' keys and sums, one group after the other. */
static PyObject *flattened(const Table *groups, size_t key_size) {
    size_t sums_size = groups->value_words * 8;
    char *out;
    PyObject *bytes = new_bytes(groups->entry_count * (key_size + sums_size), &out);
    for (uint32_t entry = 0; out && (entry = table_next(groups, entry));) {
        out = put(out, table_key(groups, entry));
        out = put(out, (Span){(const char *)table_value(groups, entry), sums_size});
    }
    return bytes;
}

static bool add_rows(Table *groups, const Numbers *columns, size_t count, size_t key_count) {
    uint64_t key[UCHAR_MAX], value;
    for (size_t row = 0; row < columns->count; row++) {
        for (size_t i = 0; i < key_count; i++)
            if (!number_at(&columns[i], row, &key[i])) return false;
        uint32_t entry = table_get(groups, (Span){(const char *)key, 8 * key_count});
        if (!entry) return false;
        uint64_t *sum = table_value(groups, entry);
        ++*sum++;
        for (size_t i = key_count; i < count; i++, sum++)
            if (!number_at(&columns[i], row, &value) || __builtin_add_overflow(*sum, value, sum))
                return false;
    }
    return true;
}

PyObject *sum_columns(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *given;
    unsigned char key_count;
    if (!PyArg_ParseTuple(args, "O!b", &PyTuple_Type, &given, &key_count)) return NULL;
    size_t count = (size_t)PyTuple_Size(given);
    Numbers *columns = calloc(count + 1, sizeof(Numbers));
    if (!columns) return PyErr_NoMemory();
    bool whole = key_count <= count;
    for (size_t i = 0; whole && i < count; i++)
        whole = open_numbers(PyTuple_GetItem(given, (Py_ssize_t)i), &columns[i]) &&
                same_length(columns[i].count, columns[0].count);
    Table groups = {.value_words = 1 + count - key_count};
    whole = whole && add_rows(&groups, columns, count, key_count);
    PyObject *result = whole ? flattened(&groups, 8u * key_count) : NULL;
    table_clear(&groups);
    for (size_t i = 0; i < count; i++) close_numbers(&columns[i]);
    free(columns);
    return or_declined(result, whole);
}

PyObject *decimals(PyObject *Py_UNUSED(module), PyObject *given) {
    Numbers numbers;
    Column *out = open_numbers(given, &numbers) ? column_new(numbers.count) : NULL;
    bool whole = out;
    for (uint64_t number; whole && out->count < numbers.count;) {
        char *space = start_text(out, NUMBER_ROOM);
        if (!(whole = space && number_at(&numbers, out->count, &number))) break;
        out->arena.at++; /* past the space that `put_number` starts with */
        end_text(out, put_number(space, number));
    }
    close_numbers(&numbers);
    return or_declined(out, whole);
}

PyObject *where_zero(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *first, *second;
    if (!PyArg_ParseTuple(args, "OO", &first, &second)) return NULL;
    Numbers values, tests = {0};
    char *out;
    bool whole = open_numbers(first, &values) && open_numbers(second, &tests) &&
                 same_length(values.count, tests.count);
    PyObject *masked = whole ? new_bytes(8 * values.count, &out) : NULL;
    for (size_t row = 0; masked && row < values.count; row++) {
        uint64_t value, test;
        if (!(whole = number_at(&values, row, &value) && number_at(&tests, row, &test))) break;
        value &= -(uint64_t)!test;
        memcpy(out + 8 * row, &value, 8);
    }
    close_numbers(&values);
    close_numbers(&tests);
    return or_declined(masked, whole);
}
