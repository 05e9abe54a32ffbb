/* What the C files share. The C sees bytes only: every rule lives in Python, which it asks. */
#ifndef CDXTALLY_NATIVE_H
#define CDXTALLY_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__SSE2__)
#include <emmintrin.h>
#endif

/* Inlined always, so that sizes become constants and each build of the loop gets its own copy. */
#define HOT static inline __attribute__((always_inline))

typedef struct {
    const char *at;
    size_t size;
} Span;

HOT Span span(const char *from, const char *to) {
    return (Span){from, (size_t)(to - from)};
}

HOT uint64_t load8(const char *at) {
    uint64_t word;
    memcpy(&word, at, 8);
    return word;
}

/* Inlined, because the texts are too short for a call to memcmp to pay. */
HOT bool same(const char *a, const char *b, size_t size) {
    if (size < 8) {
        while (size--)
            if (a[size] != b[size]) return false;
        return true;
    }
    for (size_t i = 0; i + 8 < size; i += 8)
        if (load8(a + i) != load8(b + i)) return false;
    return load8(a + size - 8) == load8(b + size - 8);
}

HOT bool equal(Span a, Span b) { return a.size == b.size && same(a.at, b.at, a.size); }

HOT bool is_same_span(Span a, Span b) { return a.at == b.at && a.size == b.size; }

HOT bool is_digit(char c) { return (unsigned char)(c - '0') < 10; }

/* A text of up to 24 bytes as `count` words, padded with zeros, its first byte in the lowest bits.
 * Reading past its end, where `end` allows it, saves a branch that cannot be predicted. */
HOT void put_words(uint64_t *out, size_t count, Span text, const char *end) {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    static const uint64_t masks[6] = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    if (__builtin_expect(end - text.at >= (ptrdiff_t)(8 * count), 1)) {
        for (size_t i = 0; i < count; i++)
            out[i] = load8(text.at + 8 * i) & load8((const char *)masks + 24 - text.size + 8 * i);
        return;
    }
#endif
    memset(out, 0, 8 * count);
    for (size_t i = 0; i < text.size; i++) out[i / 8] |= (uint64_t)(uint8_t)text.at[i] << i % 8 * 8;
}

/* The first eight bytes of a text, likewise. */
HOT uint64_t word_of(Span text, const char *end) {
    uint64_t word;
    put_words(&word, 1, (Span){text.at, text.size < 8 ? text.size : 8}, end);
    return word;
}

HOT const char *skip_digits(const char *at, const char *end) {
#if defined(__SSE2__)
    if (end - at >= 16) {
        __m128i value = _mm_sub_epi8(_mm_loadu_si128((const __m128i *)at), _mm_set1_epi8('0'));
        int digits = _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_min_epu8(value, _mm_set1_epi8(9)), value));
        if (digits != 0xFFFF) return at + __builtin_ctz(~(unsigned)digits);
    }
#endif
    while (at < end && is_digit(*at)) at++;
    return at;
}

/* False unless the text is 1 to 18 digits, which always fit. */
HOT bool read_number(Span text, const char *end, uint64_t *number) {
    if (text.size - 1 >= 18) return false;
    uint64_t value = 0;
    if (text.size <= 8) { /* all digits at once: in pairs, then fours, then the eight */
        const uint64_t ones = 0x0101010101010101u;
        value = (word_of(text, end) ^ '0' * ones) << 8 * (8 - text.size);
        if ((value | (value + 0x76 * ones)) & 0x80 * ones) return false;
        value = (value * 10 + (value >> 8)) & 0x00FF00FF00FF00FFu;
        value = (value * 100 + (value >> 16)) & 0x0000FFFF0000FFFFu;
        *number = (value * 10000 + (value >> 32)) & 0xFFFFFFFFu;
        return true;
    }
    for (size_t i = 0; i < text.size; i++) {
        if (!is_digit(text.at[i])) return false;
        value = value * 10 + (uint64_t)(text.at[i] - '0');
    }
    *number = value;
    return true;
}

#define NUMBER_ROOM 21 /* a space and twenty digits */

HOT char *put_number(char *out, uint64_t number) {
    *out++ = ' ';
    if (number < 10) {
        *out = (char)('0' + number);
        return out + 1;
    }
    for (uint64_t rest = number; rest; rest /= 10) out++;
    for (char *digit = out; number; number /= 10) *--digit = (char)('0' + number % 10);
    return out;
}

HOT char *put(char *out, Span text) {
    memcpy(out, text.at, text.size);
    return out + text.size;
}

HOT bool append_bytes(PyObject *list, const char *from, const char *to) {
    PyObject *item = PyBytes_FromStringAndSize(from, to - from);
    bool done = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return done;
}

HOT bool bytes_span(PyObject *bytes, Span *text) {
    char *at;
    Py_ssize_t size;
    if (!bytes || PyBytes_AsStringAndSize(bytes, &at, &size) < 0) return false;
    *text = (Span){at, (size_t)size};
    return true;
}

/* Longer hosts, types and keys are Python's to handle, so that C can use fixed buffers. */
#define TEXT_LIMIT 255
#define COUNTER_LIMIT 32

#endif
