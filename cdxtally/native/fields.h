/* Locates the fields of one index line, in columns or in JSON, or declines the line. */
#ifndef CDXTALLY_FIELDS_H
#define CDXTALLY_FIELDS_H

#include "native.h"
#if defined(__SSE2__)
#include <emmintrin.h>
#endif

enum { KEY, DATE, URL, MIME, STATUS, SIZE, FIELD_COUNT };
#define COLUMN_LIMIT 32
#define LAYOUT_LIMIT 16
#define MEMBER_LIMIT 32

typedef struct {
    int width, column[FIELD_COUNT]; /* -1: no such column */
    char shape[COLUMN_LIMIT];
} Layout;

typedef struct {
    char name[24];
    size_t size;
    int field;
} Member;

typedef struct {
    char delimiter;
    int layout_count, member_count;
    Layout layouts[LAYOUT_LIMIT];
    Member members[MEMBER_LIMIT];
} Dialect;

static const Span DASH = {"-", 1};

/* One bit for each of the next 16 bytes that is `a`, `b` or a control character. */
static inline uint32_t marks(const char *at, const char *end, char a, char b) {
#if defined(__SSE2__)
    if (end - at >= 16) {
        __m128i text = _mm_loadu_si128((const __m128i *)at);
        __m128i control = _mm_cmpeq_epi8(_mm_min_epu8(text, _mm_set1_epi8(31)), text);
        __m128i named = _mm_or_si128(_mm_cmpeq_epi8(text, _mm_set1_epi8(a)),
                                     _mm_cmpeq_epi8(text, _mm_set1_epi8(b)));
        return (uint32_t)_mm_movemask_epi8(_mm_or_si128(control, named));
    }
#endif
    uint32_t bits = 0;
    for (int i = 0; i < 16 && i < end - at; i++)
        bits |= (uint32_t)(at[i] == a || at[i] == b || (unsigned char)at[i] < 32) << i;
    return bits;
}

/* The first `a`, `b` or control character, or `end`. */
static inline const char *next_mark(const char *at, const char *end, char a, char b) {
    for (;; at += 16) {
        uint32_t bits = marks(at, end, a, b);
        if (bits) return at + __builtin_ctz(bits);
        if (end - at <= 16) return end;
    }
}

/* The start of the next line, if a line ends at `at`. */
static inline const char *after_line_end(const char *at, const char *end) {
    if (at < end && *at == '\r') at++;
    return at < end && *at == '\n' ? at + 1 : NULL;
}

static inline const char *skip_spaces(const char *at, const char *end) {
    while (at < end && *at == ' ') at++;
    return at;
}

/* The closing quote of a valid JSON string whose text starts at `at`. */
static inline const char *string_end(const char *at, const char *end, bool *escaped) {
    for (;;) {
        at = next_mark(at, end, '"', '\\');
        if (at < end && *at == '"') return at;
        if (end - at < 6 || *at != '\\') return NULL;
        *escaped = true;
        if (at[1] == 'u') {
            for (int i = 2; i < 6; i++)
                if (!is_digit(at[i]) && (unsigned char)((at[i] | 32) - 'a') > 5) return NULL;
        } else if (!memchr("\"\\/bfnrt", at[1], 8)) return NULL;
        at += 2;
    }
}

/* A flat JSON object of strings and whole numbers that ends the line. Returns the next line. */
static const char *json_fields(const Dialect *dialect, const char *at, const char *end, Span *field) {
    unsigned seen = 0;
    if (!dialect->member_count) return NULL;
    for (int i = 0; i < FIELD_COUNT; i++) field[i] = DASH;
    do {
        bool escaped = false;
        const char *name = skip_spaces(at + 1, end), *name_end;
        if (name == end || *name++ != '"' || !(name_end = string_end(name, end, &escaped)) ||
            escaped || end - name_end < 3 || name_end[1] != ':')
            return NULL;
        Span value;
        if ((at = skip_spaces(name_end + 2, end)) == end) return NULL;
        if (*at == '"') {
            const char *close = string_end(++at, end, &escaped);
            if (!close) return NULL;
            value = span(at, close);
            at = close + 1;
        } else {
            value = span(at, skip_digits(at, end));
            if (!value.size || (*at == '0' && value.size > 1)) return NULL;
            at += value.size;
        }
        for (int i = 0; i < dialect->member_count; i++) {
            const Member *member = &dialect->members[i];
            if (!equal(span(name, name_end), (Span){member->name, member->size})) continue;
            if (escaped || seen & 1u << member->field) return NULL;
            seen |= 1u << member->field;
            field[member->field] = value;
            break;
        }
    } while (at < end && *at == ',');
    return at < end && *at == '}' ? after_line_end(at + 1, end) : NULL;
}

/* The shapes are described beside the layouts, in Python. */
static inline bool has_shape(Span text, char shape) {
    if (shape == '.') return true;
    bool dash = text.size == 1 && *text.at == '-';
    if (shape == 'f') {
        for (size_t i = 0; i < text.size; i++)
            if ((unsigned char)(text.at[i] - 'A') > 25) return dash;
        return text.size > 0;
    }
    bool only_digits = skip_digits(text.at, text.at + text.size) == text.at + text.size;
    switch (shape) {
    case 'd': return text.size && only_digits;
    case 'n': return dash || (text.size && only_digits);
    case 'x': return !only_digits;
    case 'w': return !only_digits && !dash;
    default: return false;
    }
}

/* `start` holds where each column starts, and one past the last column's end. */
static inline bool column_fields(const Dialect *dialect, const char **start, int width, Span *field) {
    for (int i = 0; i < dialect->layout_count; i++) {
        const Layout *layout = &dialect->layouts[i];
        if (layout->width != width) continue;
        int fitting = 0;
        while (fitting < width &&
               has_shape(span(start[fitting], start[fitting + 1] - 1), layout->shape[fitting]))
            fitting++;
        if (fitting < width) continue;
        for (int j = 0; j < FIELD_COUNT; j++) {
            int column = layout->column[j];
            field[j] = column < 0 ? DASH : span(start[column], start[column + 1] - 1);
        }
        if (layout->column[STATUS] < 0) field[STATUS] = (Span){NULL, 0};
        return true;
    }
    return false;
}

/* Fills `field` and returns the start of the next line, or NULL to decline. */
static inline const char *line_fields(const Dialect *dialect, const char *line, const char *end,
                                      Span *field) {
    const char *start[COLUMN_LIMIT + 2] = {line};
    int width = 0;
    if (*line == '{') return json_fields(dialect, line, end, field);
    for (const char *window = line;; window += 64) {
        uint64_t bits = 0;
        for (int i = 0; i < 64 && i < end - window; i += 16)
            bits |= (uint64_t)marks(window + i, end, dialect->delimiter, '{') << i;
        for (; bits; bits &= bits - 1) {
            const char *at = window + __builtin_ctzll(bits);
            if (*at == dialect->delimiter) {
                if (width == COLUMN_LIMIT) return NULL;
                start[++width] = at + 1;
            } else if (*at != '{') {
                const char *next = after_line_end(at, end);
                start[++width] = at + 1;
                return next && column_fields(dialect, start, width, field) ? next : NULL;
            } else if ((unsigned char)at[-1] <= ' ') { /* JSON starts here, or may */
                if (width != 2 || dialect->delimiter != ' ') return NULL;
                const char *next = json_fields(dialect, at, end, field);
                field[KEY] = span(start[0], start[1] - 1);
                field[DATE] = span(start[1], start[2] - 1);
                return next;
            }
        }
        if (end - window <= 64) return NULL;
    }
}

#endif
