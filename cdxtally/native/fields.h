/* Locates the fields of one index line, in columns or in JSON, or declines the line. */
#ifndef CDXTALLY_FIELDS_H
#define CDXTALLY_FIELDS_H

#include "native.h"

enum { KEY, DATE, URL, MIME, STATUS, SIZE, FIELD_COUNT };
#define COLUMN_LIMIT 32
#define LAYOUT_LIMIT 16
#define MEMBER_LIMIT 32
#define NAME_LIMIT 24

typedef struct {
    int width, column[FIELD_COUNT]; /* -1: no such column */
    uint32_t checked; /* a bit for each column whose shape is not "." */
    char shape[COLUMN_LIMIT];
} Layout;

typedef struct {
    char name[NAME_LIMIT];
    uint64_t start; /* its first word */
    int field;
} Member;

typedef struct {
    char delimiter;
    int layout_count, member_count;
    Layout layouts[LAYOUT_LIMIT];
    Member members[MEMBER_LIMIT];
    uint32_t members_by_size[NAME_LIMIT]; /* a bit for each member whose name is that long */
} Dialect;

/* Stands for a missing field. It is padded, so that a whole word may be read from it. */
static const Span DASH = {"-\0\0\0\0\0\0\0\0", 1};

#if defined(__SSE2__)
ALWAYS_INLINE uint64_t vector_marks(const char *at, char a, char b, bool controls) {
    __m128i text = _mm_loadu_si128((const __m128i *)at);
    __m128i found = _mm_or_si128(_mm_cmpeq_epi8(text, _mm_set1_epi8(a)),
                                 _mm_cmpeq_epi8(text, _mm_set1_epi8(b)));
    if (controls)
        found = _mm_or_si128(found, _mm_cmpeq_epi8(_mm_min_epu8(text, _mm_set1_epi8(31)), text));
    return (uint32_t)_mm_movemask_epi8(found);
}
#endif

/* A bit for each of the next 16 or 64 bytes that is `a`, `b` or, if asked, a control character. */
ALWAYS_INLINE uint64_t marks(int width, const char *at, const char *end, char a, char b,
                             bool controls) {
    uint64_t bits = 0;
#if defined(__SSE2__)
    if (__builtin_expect(end - at >= width, 1)) {
        bits = vector_marks(at, a, b, controls);
        if (width == 64)
            bits |= vector_marks(at + 16, a, b, controls) << 16 |
                    vector_marks(at + 32, a, b, controls) << 32 |
                    vector_marks(at + 48, a, b, controls) << 48;
        return bits;
    }
#endif
    for (int i = 0; i < width && i < end - at; i++)
        bits |= (uint64_t)(at[i] == a || at[i] == b || (controls && (uint8_t)at[i] < 32)) << i;
    return bits;
}

/* The first `a`, `b` or control character, or `end`. */
ALWAYS_INLINE const char *next_mark(const char *at, const char *end, char a, char b) {
    for (;; at += 16) {
        uint32_t bits = (uint32_t)marks(16, at, end, a, b, true);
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
ALWAYS_INLINE const char *string_end(const char *at, const char *end, bool *escaped) {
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
        size_t size = (size_t)(name_end - name);
        uint32_t members = size < NAME_LIMIT ? dialect->members_by_size[size] : 0;
        for (; members; members &= members - 1) {
            const Member *member = &dialect->members[__builtin_ctz(members)];
            if (word_of((Span){name, size}, end) != member->start) continue;
            if (size > 8 && !same(name, member->name, size)) continue;
            if (escaped || seen & 1u << member->field) return NULL;
            seen |= 1u << member->field;
            field[member->field] = value;
            break;
        }
    } while (at < end && *at == ',');
    return at < end && *at == '}' ? after_line_end(at + 1, end) : NULL;
}

/* The shapes are described beside the layouts, in Python. */
static inline bool has_shape(Span text, const char *end, char shape) {
    bool dash = text.size == 1 && *text.at == '-';
    if (shape == 'f') {
        for (size_t i = 0; i < text.size; i++)
            if ((unsigned char)(text.at[i] - 'A') > 25) return dash;
        return text.size > 0;
    }
    bool only_digits = skip_digits(text.at, end) >= text.at + text.size;
    switch (shape) {
    case 'd': return text.size && only_digits;
    case 'n': return dash || (text.size && only_digits);
    case 'x': return !only_digits;
    case 'w': return !only_digits && !dash;
    default: return false;
    }
}

/* `start` holds where each column starts, and one past the last column's end. */
static inline bool column_fields(const Dialect *dialect, const char **start, int width,
                                 const char *end, Span *field) {
    for (int i = 0; i < dialect->layout_count; i++) {
        const Layout *layout = &dialect->layouts[i];
        if (layout->width != width) continue;
        uint32_t unchecked = layout->checked;
        for (; unchecked; unchecked &= unchecked - 1) {
            int at = __builtin_ctz(unchecked);
            if (!has_shape(span(start[at], start[at + 1] - 1), end, layout->shape[at])) break;
        }
        if (unchecked) continue;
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
    const char *start[COLUMN_LIMIT + 64 + 8], **last = start;
    if (*line == '{') return json_fields(dialect, line, end, field);
    *last = line;
    char delimiter = dialect->delimiter;
    for (const char *window = line; last - start <= COLUMN_LIMIT;) {
        uint64_t stops = marks(64, window, end, '{', '{', true);
        uint64_t cuts = marks(64, window, end, delimiter, delimiter, false);
        stops &= ~cuts;
        cuts &= (stops - 1) & ~stops;
        /* Six at a time, needed or not: testing each would cost more in wrong guesses. */
        do
            for (int i = 0; i < 6; i++, cuts &= cuts - 1) {
                last[1] = (const char *)((uintptr_t)window + 1 + __builtin_ctzll(cuts | 1ull << 63));
                last += cuts != 0;
            }
        while (cuts);
        if (!stops) {
            if (end - window <= 64) break;
            window += 64;
            continue;
        }
        const char *stop = window + __builtin_ctzll(stops);
        if (*stop != '{') {
            const char *next = after_line_end(stop, end);
            *++last = stop + 1;
            return next && column_fields(dialect, start, (int)(last - start), end, field) ? next : NULL;
        }
        if ((uint8_t)stop[-1] <= ' ') { /* JSON starts here, or may */
            if (last - start != 2 || delimiter != ' ') break;
            const char *next = json_fields(dialect, stop, end, field);
            field[KEY] = span(start[0], start[1] - 1);
            field[DATE] = span(start[1], start[2] - 1);
            return next;
        }
        window = stop + 1;
    }
    return NULL;
}

#endif
