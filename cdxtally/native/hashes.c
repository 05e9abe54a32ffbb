/* The hashes that theta sketches sample. Their twins: compare/hashing.py and samples.py. */
#include "murmur.h"

static PyObject *hashes_below(PyObject *Py_UNUSED(module), PyObject *args) {
    Column *column;
    unsigned long long limit, seed;
    if (!PyArg_ParseTuple(args, "O&KK", to_column, &column, &limit, &seed)) return NULL;
    uint64_t *hashes = malloc(8 * column->count + 1), *out = hashes;
    for (size_t row = 0; hashes && row < column->count; row++) {
        Span text = text_at(column, row);
        *out = murmur(text, seed) >> 1;
        out += text.size && *out && *out < limit;
    }
    column_drop(column);
    PyObject *result = hashes ? PyBytes_FromStringAndSize((char *)hashes, 8 * (out - hashes)) : PyErr_NoMemory();
    free(hashes);
    return result;
}

/* Hashes are spread evenly, so dealing them into buckets by their size all but sorts them. */
static PyObject *smallest(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *given;
    Py_ssize_t size, wanted;
    if (!PyArg_ParseTuple(args, "y#n", &given, &size, &wanted)) return NULL;
    size_t count = (size_t)size / 8, kept = 0;
    uint64_t most = 1;
    for (size_t i = 0; i < count; i++) most |= load8(given + 8 * i);
    int shift = 64 - __builtin_clzll(most) - (63 - __builtin_clzll(count / 2 | 2));
    shift = shift < 0 ? 0 : shift;
    size_t buckets = (size_t)(most >> shift) + 1;
    uint32_t *starts = count < UINT32_MAX ? calloc(buckets + 1, sizeof *starts) : NULL;
    uint64_t *dealt = starts ? malloc(8 * count + 1) : NULL;
    if (dealt) {
        for (size_t i = 0; i < count; i++) starts[(load8(given + 8 * i) >> shift) + 1]++;
        for (size_t i = 1; i < buckets; i++) starts[i] += starts[i - 1];
        for (size_t i = 0; i < count; i++) dealt[starts[load8(given + 8 * i) >> shift]++] = load8(given + 8 * i);
        for (size_t i = 0; i < count; i++) {
            uint64_t hash = dealt[i];
            size_t at = kept;
            while (at && dealt[at - 1] > hash) at--;
            if (at && dealt[at - 1] == hash) continue;
            for (size_t j = kept++; j > at; j--) dealt[j] = dealt[j - 1];
            dealt[at] = hash;
        }
    }
    kept = kept < (size_t)wanted ? kept : (size_t)wanted;
    PyObject *result = dealt ? PyBytes_FromStringAndSize((char *)dealt, (Py_ssize_t)(8 * kept)) : PyErr_NoMemory();
    free(starts);
    free(dealt);
    return result;
}

HOT char *put_little_endian(char *out, uint64_t value, int size) {
    for (int i = 0; i < size; i++) *out++ = (char)(value >> 8 * i);
    return out;
}

/* The library's compressed form, version 4: the steps between hashes, each in the same number of bits. */
static PyObject *compressed_theta(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *hashes;
    Py_ssize_t size;
    unsigned long long theta;
    unsigned int seed_hash;
    if (!PyArg_ParseTuple(args, "y#KI", &hashes, &size, &theta, &seed_hash)) return NULL;
    size_t count = (size_t)size / 8;
    uint64_t steps = 1, before = 0;
    for (size_t i = 0; i < count; before = load8(hashes + 8 * i++)) steps |= load8(hashes + 8 * i) - before;
    bool sampled = theta < INT64_MAX;
    int bits = 64 - __builtin_clzll(steps), count_size = (71 - __builtin_clzll(count | 1)) / 8;
    char *out;
    PyObject *result = new_bytes(8 + 8 * sampled + (size_t)count_size + (count * (size_t)bits + 7) / 8, &out);
    if (!result) return NULL;
    const char preamble[] = {(char)(1 + sampled), 4, 3, (char)bits, (char)count_size, 2 | 8 | 16};
    out = put_little_endian(put(out, (Span){preamble, 6}), seed_hash, 2);
    out = put_little_endian(put_little_endian(out, theta, 8 * sampled), count, count_size);
    uint64_t waiting = 0;
    int held = 0;
    before = 0;
    for (size_t i = 0; i < count; before = load8(hashes + 8 * i++))
        for (int left = bits, some; left; left -= some) { /* the highest bits first */
            some = left < 56 ? left : 56;
            waiting = waiting << some | ((load8(hashes + 8 * i) - before) >> (left - some) & (((uint64_t)1 << some) - 1));
            for (held += some; held >= 8;) *out++ = (char)(waiting >> (held -= 8));
        }
    if (held) *out = (char)(waiting << (8 - held));
    return result;
}

PyMethodDef hash_functions[] = {
    {"hashes_below", hashes_below, METH_VARARGS, NULL},
    {"compressed_theta", compressed_theta, METH_VARARGS, NULL},
    {"smallest", smallest, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
