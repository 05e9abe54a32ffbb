/* What a worker asks of glibc's allocator. heap.py has the twin, which asks nothing. */
#include "native.h"

#if defined(__GLIBC__) && defined(__linux__)
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

static void reserve(int size, int largest) {
    mallopt(M_MMAP_THRESHOLD, largest);
    mallopt(M_TRIM_THRESHOLD, 2 * size);
    mallopt(M_TOP_PAD, size);
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE), start = (uintptr_t)sbrk(0) & ~(page - 1);
    void *volatile block = malloc((size_t)largest - page); /* this grows the heap, untouched */
    uintptr_t end = (uintptr_t)sbrk(0);
    if (end > start) madvise((void *)start, end - start, MADV_HUGEPAGE);
    free(block);
    mallopt(M_TOP_PAD, 128 << 10);
}
#else
static void reserve(int Py_UNUSED(size), int Py_UNUSED(largest)) {}
#endif

static PyObject *reserve_heap(PyObject *Py_UNUSED(module), PyObject *args) {
    int size, largest;
    if (!PyArg_ParseTuple(args, "ii", &size, &largest)) return NULL;
    reserve(size, largest);
    Py_RETURN_NONE;
}

PyMethodDef heap_functions[] = {
    {"reserve_heap", reserve_heap, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
