/* What the C files share. The C sees bytes only: every rule lives in Python, which it asks. */
#ifndef CDXTALLY_NATIVE_H
#define CDXTALLY_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *at;
    size_t size;
} Span;

static inline Span span(const char *from, const char *to) {
    return (Span){from, (size_t)(to - from)};
}

static inline uint64_t load8(const char *at) {
    uint64_t word;
    memcpy(&word, at, 8);
    return word;
}

/* Inlined, because the texts are too short for a call to memcmp to pay. */
static inline bool same(const char *a, const char *b, size_t size) {
    if (size < 8) {
        while (size--)
            if (a[size] != b[size]) return false;
        return true;
    }
    for (size_t i = 0; i + 8 < size; i += 8)
        if (load8(a + i) != load8(b + i)) return false;
    return load8(a + size - 8) == load8(b + size - 8);
}

static inline bool equal(Span a, Span b) { return a.size == b.size && same(a.at, b.at, a.size); }

static inline bool is_digit(char c) { return (unsigned char)(c - '0') < 10; }

static inline const char *skip_digits(const char *at, const char *end) {
    while (at < end && is_digit(*at)) at++;
    return at;
}

/* False unless the text is 1 to 18 digits, which always fit. */
static inline bool read_number(Span text, uint64_t *number) {
    if (text.size - 1 >= 18) return false;
    uint64_t value = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!is_digit(text.at[i])) return false;
        value = value * 10 + (uint64_t)(text.at[i] - '0');
    }
    *number = value;
    return true;
}

#define NUMBER_ROOM 21 /* a space and twenty digits */

static inline char *put_number(char *out, uint64_t number) {
    *out++ = ' ';
    char *first = out;
    do *out++ = (char)('0' + number % 10);
    while (number /= 10);
    for (char *last = out - 1; first < last; first++, last--) {
        char digit = *first;
        *first = *last;
        *last = digit;
    }
    return out;
}

static inline char *put(char *out, Span text) {
    memcpy(out, text.at, text.size);
    return out + text.size;
}

static inline bool append_bytes(PyObject *list, const char *from, const char *to) {
    PyObject *item = PyBytes_FromStringAndSize(from, to - from);
    bool done = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return done;
}

static inline bool bytes_span(PyObject *bytes, Span *text) {
    char *at;
    Py_ssize_t size;
    if (!bytes || PyBytes_AsStringAndSize(bytes, &at, &size) < 0) return false;
    *text = (Span){at, (size_t)size};
    return true;
}

/* Longer hosts, types and keys are Python's to handle, so that C can use fixed buffers. */
#define TEXT_LIMIT 255
#define COUNTER_LIMIT 32

extern PyType_Spec scanner_spec;
extern PyMethodDef cell_functions[];

#endif
