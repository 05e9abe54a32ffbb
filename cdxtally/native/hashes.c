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

PyMethodDef hash_functions[] = {
    {"hashes_below", hashes_below, METH_VARARGS, NULL},
    {"smallest", smallest, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
