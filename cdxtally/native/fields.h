/* Locates the fields of one index line, in columns or in JSON, or declines the line. */
#ifndef CDXTALLY_FIELDS_H
#define CDXTALLY_FIELDS_H

#include "marks.h"

enum { KEY, DATE, URL, MIME, STATUS, SIZE, FIELD_COUNT };
#define COLUMN_LIMIT 32
#define LAYOUT_LIMIT 16
#define MEMBER_LIMIT 32
#define NAME_LIMIT 24
#define QUOTE_LIMIT 128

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

/* Stands for a missing field. It is padded, so that whole words may be read from it. */
static const char DASH_TEXT[24] = "-";
static const Span DASH = {DASH_TEXT, 1};

HOT bool is_escape(const char *at, const char *end) {
    if (end - at < 6) return false;
    if (at[1] != 'u') return memchr("\"\\/bfnrt", at[1], 8);
    for (int i = 2; i < 6; i++)
        if (!is_digit(at[i]) && (unsigned char)((at[i] | 32) - 'a') > 5) return false;
    return true;
}

/* The field that a member's name stands for, or FIELD_COUNT. */
HOT int field_named(const Dialect *dialect, Span name, const char *end) {
    uint32_t members = name.size < NAME_LIMIT ? dialect->members_by_size[name.size] : 0;
    for (; members; members &= members - 1) {
        const Member *member = &dialect->members[__builtin_ctz(members)];
        if (word_of(name, end) == member->start &&
            (name.size <= 8 || same(name.at, member->name, name.size)))
            return member->field;
    }
    return FIELD_COUNT;
}

/* A flat JSON object of strings and whole numbers that ends the line. Returns the next line. */
HOT const char *json_fields(const Dialect *dialect, const char *at, const char *end,
                                      Span *field) {
    const char *after[QUOTE_LIMIT + CUT_SLACK], **last = after, *stop = at;
    uint64_t escaped = 0; /* a bit for each string */
    while ((stop = find_cuts(stop, end, '"', '\\', &last, after + QUOTE_LIMIT)) && *stop == '\\') {
        if (!is_escape(stop, end) || last - after >= QUOTE_LIMIT) return NULL;
        escaped |= (uint64_t)1 << (last - after) / 2;
        stop += 2;
    }
    if (!stop || !dialect->member_count || last - after >= QUOTE_LIMIT) return NULL;
    for (int i = 0; i < FIELD_COUNT; i++) field[i] = DASH;
    /* What lies between the strings is checked byte by byte, and `stop` ends every check. */
    unsigned seen = 0;
    const char **quote = after;
    do {
        at += 1 + (at[1] == ' ');
        if (last - quote < 2 || quote[1] != at + 1 || *quote[2] != ':' || escaped & 1) return NULL;
        int named = field_named(dialect, span(quote[1], quote[2] - 1), end);
        Span value;
        at = quote[2] + 1 + (quote[2][1] == ' ');
        if (*at == '"') {
            if (last - quote < 4 || (escaped & 2 && named < FIELD_COUNT)) return NULL;
            value = span(quote[3], quote[4] - 1);
            at = quote[4], quote += 4, escaped >>= 2;
        } else {
            value = span(at, skip_digits(at, end));
            if (!value.size || (*at == '0' && value.size > 1)) return NULL;
            at += value.size, quote += 2, escaped >>= 1;
        }
        if (named == FIELD_COUNT) continue;
        if (seen >> named & 1) return NULL;
        seen |= 1u << named;
        field[named] = value;
    } while (*at == ',');
    return *at == '}' && at + 1 == stop ? after_line_end(stop, end) : NULL;
}

/* The shapes are described beside the layouts, in Python. */
HOT bool has_shape(Span text, const char *end, char shape) {
    bool dash = text.size == 1 && *text.at == '-';
    if (shape == 'f') {
        for (size_t i = 0; i < text.size; i++)
            if ((unsigned char)(text.at[i] - 'A') > 25) return dash;
        return text.size > 0;
    }
    bool only_digits = skip_digits(text.at, end) >= text.at + text.size;
    switch (shape) {
    case 'u': {
        size_t letters = 0;
        while (letters < text.size && (unsigned char)(text.at[letters] - 'a') < 26) letters++;
        return !(text.size && only_digits) && !(letters && letters < text.size && text.at[letters] == '/');
    }
    case 'd': return text.size && only_digits;
    case 'n': return dash || (text.size && only_digits);
    case 'x': return !only_digits;
    case 'w': return !only_digits && !dash;
    default: return false;
    }
}

/* `start` holds where each column starts, and one past the last column's end. */
HOT bool column_fields(const Dialect *dialect, const char **start, int width,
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
HOT const char *line_fields(const Dialect *dialect, const char *line, const char *end,
                                      Span *field) {
    const char *start[COLUMN_LIMIT + CUT_SLACK], **last = start, *stop = line;
    start[0] = line;
    /* JSON starts at a brace that opens the line or follows a space. Other braces are text. */
    while (*stop != '{' || (stop > line && (uint8_t)stop[-1] > ' ')) {
        stop += *stop == '{';
        stop = find_cuts(stop, end, dialect->delimiter, '{', &last, start + COLUMN_LIMIT);
        if (!stop) return NULL;
        if (*stop == '{') continue;
        const char *next = after_line_end(stop, end);
        *++last = stop + 1;
        return next && column_fields(dialect, start, (int)(last - start), end, field) ? next : NULL;
    }
    if (stop > line && (last - start != 2 || dialect->delimiter != ' ')) return NULL;
    const char *next = json_fields(dialect, stop, end, field);
    if (stop > line) {
        field[KEY] = span(start[0], start[1] - 1);
        field[DATE] = span(start[1], start[2] - 1);
    }
    return next;
}

#endif
