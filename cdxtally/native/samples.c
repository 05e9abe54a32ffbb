/* Hashes of captures, by which inputs are compared. samples.py defines these kernels. */
#include "murmur.h"

HOT uint64_t row_hash(Span first, Span second, Span third) {
    return murmur(third, murmur(second, murmur(first, 0)));
}

HOT Span ending(Span text, size_t size) { return text.size > size ? after(text, text.size - size) : text; }

HOT uint64_t last_word(Span text) {
    if (__builtin_expect(text.size < 8, 0)) return word_of(text, text.at + SLACK);
    return word_of(ending(text, 8), text.at + text.size);
}

static PyObject *hash_column(PyObject *Py_UNUSED(module), PyObject *args) {
    Span given, copy;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "y#", &given.at, &size)) return NULL;
    given.size = (size_t)size;
    Column *column = column_new(given.size / 8);
    if (!column) return NULL;
    bool whole = arena_copy(&column->arena, given, &copy);
    for (size_t at = 0; whole && at + 8 <= copy.size; at += 8)
        column->spans[column->count++] = (Span){copy.at + at, 8};
    return column_done(column, whole);
}

static PyObject *hash_sum(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *given;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "y#", &given, &size)) return NULL;
    uint64_t sum = 0;
    for (Py_ssize_t at = 0; at + 8 <= size; at += 8) sum += load8(given + at);
    return PyLong_FromUnsignedLongLong(sum);
}

static PyObject *row_hashes(PyObject *Py_UNUSED(module), PyObject *args) {
    Column *first, *second, *third;
    if (!PyArg_ParseTuple(args, "O&O&O&", to_column, &first, to_column, &second, to_column, &third)) return NULL;
    char *out = NULL;
    bool fit = same_length(first->count, second->count) && same_length(first->count, third->count);
    PyObject *result = fit ? new_bytes(8 * first->count, &out) : NULL;
    for (size_t row = 0; result && row < first->count; row++) {
        uint64_t hash = row_hash(text_at(first, row), text_at(second, row), text_at(third, row));
        memcpy(out + 8 * row, &hash, 8);
    }
    column_drop(first);
    column_drop(second);
    column_drop(third);
    return result;
}

static PyObject *quick_hashes(PyObject *Py_UNUSED(module), PyObject *args) {
    Column *keys, *urls, *times, *digests;
    unsigned long long limit;
    if (!PyArg_ParseTuple(args, "O&O&O&O&K", to_column, &keys, to_column, &urls, to_column, &times, to_column,
                          &digests, &limit))
        return NULL;
    PyObject *result = NULL;
    size_t count = keys->count;
    if (same_length(count, urls->count) && same_length(count, times->count) && same_length(count, digests->count)) {
        uint64_t *hashes = malloc(8 * count + 1);
        size_t kept = 0;
        for (size_t row = 0; hashes && row < count; row++) {
            Span address = text_at(urls, row), time = text_at(times, row);
            if (__builtin_expect(address.size <= 1, 0)) address = text_at(keys, row);
            time.size = time.size < 14 ? time.size : 14;
            uint64_t hash = last_word(address) ^ last_word(time) * 0x87C37B91114253D5u;
            hash = (hash ^ hash >> 32) * 0x4CF5AD432745937Fu >> 32 << 32;
            if (__builtin_expect(hash > limit, 1)) continue;
            hash |= (uint32_t)row_hash(address, time, ending(text_at(digests, row), 16));
            if (hash <= limit) hashes[kept++] = hash;
        }
        result = hashes ? PyBytes_FromStringAndSize((char *)hashes, (Py_ssize_t)(8 * kept)) : PyErr_NoMemory();
        free(hashes);
    }
    column_drop(keys);
    column_drop(urls);
    column_drop(times);
    column_drop(digests);
    return result;
}

PyMethodDef sample_functions[] = {
    {"hash_column", hash_column, METH_VARARGS, NULL},
    {"hash_sum", hash_sum, METH_VARARGS, NULL},
    {"quick_hashes", quick_hashes, METH_VARARGS, NULL},
    {"row_hashes", row_hashes, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
