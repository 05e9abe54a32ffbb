/* Turns lines into the buffers of Arrow's arrays. arrow.py defines it. */
#include "column.h"

#define FIELD_LIMIT 32

enum Type { TEXT = 't', INT32 = 'i', INT64 = 'l', TIME = 'd' };

typedef struct {
    char type;
    size_t size; /* of the values */
    char *valid, *offsets, *values;
} Field;

HOT int at_most(int number, int limit) { return number < limit ? number : limit; }

HOT int two_digits(const char *at) { return (at[0] - '0') * 10 + at[1] - '0'; }

static bool read_time(Span text, int64_t *milliseconds) {
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    char digits[] = "00000000000000000";
    size_t size = 0;
    for (; size < text.size && size < 17 && is_digit(text.at[size]); size++) digits[size] = text.at[size];
    int year = two_digits(digits) * 100 + two_digits(digits + 2), month = two_digits(digits + 4);
    if (size < 6 || !year || month < 1 || month > 12) return false;
    bool leap = year % 4 == 0 && (year % 100 || year % 400 == 0);
    int day = at_most(two_digits(digits + 6), days_before[month] - days_before[month - 1] + (leap && month == 2));
    int64_t past = year - 1, days = (year - 1970) * 365 + past / 4 - past / 100 + past / 400 - 477;
    days += days_before[month - 1] + (leap && month > 2) + (day ? day - 1 : 0);
    int64_t minutes = (days * 24 + at_most(two_digits(digits + 8), 23)) * 60 + at_most(two_digits(digits + 10), 59);
    int64_t seconds = minutes * 60 + at_most(two_digits(digits + 12), 59);
    *milliseconds = seconds * 1000 + two_digits(digits + 14) * 10 + digits[16] - '0';
    return true;
}

HOT bool read_signed(Span text, const char *end, size_t most_digits, int64_t *number) {
    bool negative = text.size && *text.at == '-';
    uint64_t value;
    text = after(text, negative);
    if (text.size > most_digits || !read_number(text, end, &value)) return false;
    *number = negative ? -(int64_t)value : (int64_t)value;
    return true;
}

/* The positions of all tabs and newlines, or NULL. */
static uint32_t *find_ends(Span block, size_t *count) {
    uint32_t *ends = NULL;
    size_t found = 0, room = 0;
    for (size_t at = 0; at < block.size || !ends; at += 64) {
        if (found + 64 > room) {
            uint32_t *more = realloc(ends, (room = 2 * room + block.size / 8 + 64) * sizeof *ends);
            if (!more) return free(ends), NULL;
            ends = more;
        }
        char last[64] = {0};
        const char *some = block.size - at >= 64 ? block.at + at : memcpy(last, block.at + at, block.size - at);
#define ENDS(offset) within(load16(some + offset), '\t', '\n')
        for (uint64_t bits = bits_of_four(ENDS(0), ENDS(16), ENDS(32), ENDS(48)); bits; bits &= bits - 1)
            ends[found++] = (uint32_t)(at + (size_t)__builtin_ctzll(bits));
    }
    *count = found;
    return ends;
}

/* Sets each field's size. False unless every line has just these fields. */
static bool measure(Span block, const uint32_t *ends, size_t rows, Field *fields, size_t width) {
    size_t start = 0;
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < width; i++, start = *ends++ + 1) {
            if (block.at[*ends] != (i + 1 < width ? '\t' : '\n')) return false;
            fields[i].size += fields[i].type == TEXT ? *ends - start : fields[i].type == INT32 ? 4 : 8;
        }
    return start == block.size;
}

static PyObject *new_buffers(Field *field, size_t rows) {
    PyObject *valid = new_bytes((rows + 7) / 8, &field->valid);
    PyObject *values = valid ? new_bytes(field->size, &field->values) : NULL;
    if (valid) memset(field->valid, 0, (rows + 7) / 8);
    if (field->type != TEXT) return Py_BuildValue("NN", valid, values);
    PyObject *offsets = values ? new_bytes(4 * rows + 4, &field->offsets) : NULL;
    if (offsets) memset(field->offsets, 0, 4);
    return Py_BuildValue("NNN", valid, offsets, values);
}

HOT bool store(const Field *field, size_t row, Span text, const char *end) {
    if (field->type == TEXT) {
        uint32_t used;
        memcpy(&used, field->offsets + 4 * row, 4);
        bool has_slack = field->size - used >= text.size + 32 && (size_t)(end - text.at) >= text.size + 32;
        if (has_slack) put_padded(field->values + used, text);
        else put(field->values + used, text);
        used += (uint32_t)text.size;
        memcpy(field->offsets + 4 * row + 4, &used, 4);
        return text.size;
    }
    int64_t number = 0;
    bool valid = field->type == TIME ? read_time(text, &number) : read_signed(text, end, field->type == INT32 ? 9 : 18, &number);
    if (field->type == INT32) memcpy(field->values + 4 * row, &(int32_t){(int32_t)number}, 4);
    else memcpy(field->values + 8 * row, &number, 8);
    return valid;
}

static void fill(Span block, const uint32_t *ends, size_t rows, const Field *fields, size_t width) {
    const char *start = block.at;
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < width; i++, start = block.at + *ends++ + 1) {
            bool valid = store(&fields[i], row, span(start, block.at + *ends), block.at + block.size);
            fields[i].valid[row / 8] |= (char)(valid << row % 8);
        }
}

static PyObject *arrow_buffers(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *text, *types;
    Py_ssize_t size, type_count;
    if (!PyArg_ParseTuple(args, "y#y#", &text, &size, &types, &type_count)) return NULL;
    if (size > INT32_MAX || type_count < 1 || type_count > FIELD_LIMIT)
        return PyErr_Format(PyExc_ValueError, "up to 2 GB of lines with 1 to %d fields are needed", FIELD_LIMIT);
    Span block = {text, (size_t)size};
    Field fields[FIELD_LIMIT] = {0};
    size_t width = (size_t)type_count, count = 0;
    for (size_t i = 0; i < width; i++) fields[i].type = types[i];
    uint32_t *ends;
    bool sound;
    Py_BEGIN_ALLOW_THREADS
    ends = find_ends(block, &count);
    sound = ends && measure(block, ends, count / width, fields, width);
    Py_END_ALLOW_THREADS
    if (!ends) return PyErr_NoMemory();
    if (!sound) PyErr_SetString(PyExc_ValueError, "a line lacks its end, or has the wrong number of fields");
    PyObject *columns = sound ? PyList_New(type_count) : NULL;
    for (size_t i = 0; columns && i < width; i++) {
        PyObject *buffers = new_buffers(&fields[i], count / width);
        if (!buffers || PyList_SetItem(columns, (Py_ssize_t)i, buffers) < 0) Py_CLEAR(columns);
    }
    if (columns) {
        Py_BEGIN_ALLOW_THREADS
        fill(block, ends, count / width, fields, width);
        Py_END_ALLOW_THREADS
    }
    free(ends);
    return columns ? Py_BuildValue("nN", (Py_ssize_t)(count / width), columns) : NULL;
}

PyMethodDef arrow_functions[] = {
    {"arrow_buffers", arrow_buffers, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
