/* Locates the fields of one index line, or declines it. formats/parser.py defines this. */
#ifndef CDXTALLY_FIELDS_H
#define CDXTALLY_FIELDS_H

#include "json_line.h"

#include <time.h>

HOT bool all_between(Span text, uint8_t first, uint8_t last) {
    for (size_t i = 0; i < text.size; i++)
        if ((uint8_t)(text.at[i] - first) > last - first) return false;
    return text.size > 0;
}

/* Lower-case letters and a slash, as a media type starts. */
HOT bool starts_as_type(Span text) {
    size_t letters = 0;
    while (letters < text.size && (unsigned char)(text.at[letters] - 'a') < 26) letters++;
    return letters && letters < text.size && text.at[letters] == '/';
}

/* The shapes are described beside the layouts, in Python. */
HOT bool has_shape(Span text, char shape) {
    if (shape == 'i') return STARTS(text, "<urn:");
    if (shape == 'f') return is_dash(text) || all_between(text, 'A', 'Z');
    bool only_digits = all_digits(text);
    switch (shape) {
    case 'u': return !(text.size && only_digits) && !starts_as_type(text);
    case 'd': return text.size && only_digits;
    case 'n': return is_dash(text) || (text.size && only_digits);
    case 'x': return !only_digits;
    case 'w': return !only_digits && !is_dash(text);
    default: return false;
    }
}

/* False only where `has_shape` is false for all texts that start with this byte. */
HOT bool may_start_shape(char first, char shape) {
    return shape == 'i' ? first == '<' : shape == 'd' || shape == 'n' ? is_digit(first) || first == '-' : true;
}

/* `start` holds where each column starts, and one past the last column's end. */
HOT Span token(const char **start, ptrdiff_t at) { return span(start[at], start[at + 1] - 1); }

HOT Span column_text(const Layout *layout, const char **start, int field, Span missing) {
    return __builtin_expect(layout->column[field] < 0, 0) ? missing : token(start, layout->column[field]);
}

HOT bool fits_layout(const Layout *layout, const char **start) {
    for (uint32_t unchecked = layout->checked; unchecked;) {
        int at = 31 - __builtin_clz(unchecked); /* layouts differ most at their ends */
        if (!has_shape(token(start, at), layout->shape[at])) return false;
        unchecked ^= 1u << at;
    }
    return true;
}

HOT void fill_later_fields(const Layout *layout, const char **start, int count, Span *restrict field) {
    for (int i = DIGEST; i <= SIZE; i++) field[i] = column_text(layout, start, i, DASH);
    if (count <= OFFSET) return;
    for (int i = OFFSET; i < METHOD; i++) field[i] = column_text(layout, start, i, DASH);
    field[METHOD] = DASH;
    field[OTHERS] = (Span){BLANK, 0};
}

HOT void fill_fields(const Layout *layout, const char **start, int count, Span *restrict field) {
    for (int i = KEY; i <= STATUS; i++) field[i] = column_text(layout, start, i, i == STATUS ? (Span){NULL, 1} : DASH);
    fill_later_fields(layout, start, count, field);
}

/* Nearly every layout starts with `N b a m s`. */
HOT bool starts_as_usual(const Layout *layout) {
    for (int i = KEY; i <= STATUS; i++)
        if (layout->column[i] != i) return false;
    return true;
}

HOT const Layout *layout_of(const Dialect *dialect, const char **start, int width) {
    if (width < 1 || width > COLUMN_LIMIT) return NULL;
    uint32_t some = dialect->layouts_by_width[width] & dialect->layouts_by_ending[(uint8_t)*start[width - 1]];
    while (some && !fits_layout(&dialect->layouts[__builtin_ctz(some)], start)) some &= some - 1;
    return some ? &dialect->layouts[__builtin_ctz(some)] : NULL;
}

HOT bool column_fields(const Dialect *dialect, const char **start, int width, Span *field) {
    const Layout *layout = layout_of(dialect, start, width);
    if (layout) fill_fields(layout, start, dialect->field_count, field);
    return layout;
}

HOT bool is_type_and_status(Span type, Span status) {
    bool is_type = equal(type, (Span){"unk", 3}) ||
                   (starts_as_type(type) && find_padded(type, ';') == type.size && find_padded(type, '=') == type.size);
    return is_type && (is_dash(status) || (status.size == 3 && all_digits(status)));
}

/* Spaces in the key, the URL or the file name, where one time and one type pin the columns down. */
RARE bool anchored_fields(const Dialect *dialect, const char **start, int count, Span *field) {
    int date = 0, type = 0;
    for (int i = 0; i < count; i++) {
        Span text = token(start, i);
        if (!text.size || STARTS(text, "CDX") || text.at[text.size - 1] == ';' || text.at[text.size - 1] == ',')
            return false;
        if (text.size >= 14 && all_digits(text)) date = date || !i ? -1 : i;
        if (i + 1 < count && is_type_and_status(text, token(start, i + 1))) type = type || !i ? -1 : i;
    }
    if (date <= 0 || type < date + 2) return false;
    Span key = token(start, 0), rest = span(start[1], start[date]), url = token(start, date + 1);
    if (date > 1 && (find_padded(key, '/') == key.size || find_padded(rest, ')') < rest.size)) return false;
    if (find_padded(url, '/') == url.size) return false;
    for (int i = 0; i < dialect->anchored_count; i++) {
        const Layout *layout = &dialect->anchored[i];
        int spare = count - type - (layout->width - 3), last = layout->width - 1;
        if (spare < 0 || (spare && layout->column[FILENAME] != last)) continue;
        const char *joined[COLUMN_LIMIT + 1] = {start[0], start[date], start[date + 1]};
        for (int at = 3; at <= layout->width; at++) joined[at] = start[type + at - 3];
        if (!fits_layout(layout, joined)) continue; /* by the file name's first word */
        fill_fields(layout, joined, FIELD_LIMIT, field);
        if (!spare) return true;
        field[FILENAME] = span(joined[last], start[count] - 1);
        Span ending = token(start, count - 1);
        if (find_padded(ending, '.') < ending.size && !memmem(ending.at, ending.size, ")/", 2)) return true;
    }
    return false;
}

RARE bool untidy_fields(const Dialect *dialect, const char **start, int count, Span *field) {
    int filled = count;
    if (dialect->delimiter != ' ') return false;
    while (filled && !token(start, filled - 1).size) filled--;
    if (filled < count && column_fields(dialect, start, filled, field)) return true;
    return anchored_fields(dialect, start, filled, field);
}

/* ISO 8601 and Unix seconds become fourteen digits. */
RARE bool plain_date(const Dialect *dialect, Arena *arena, Span *date, bool may_be_iso) {
    char *start = arena_room(arena, 80), *out = start;
    const char *at = date->at;
    if (!start || date->size < 6) return false;
    if (at[4] == '-' && may_be_iso) {
        if (date->size < 19 || at[7] != '-' || (at[10] != 'T' && at[10] != ' ') || at[13] != ':' || at[16] != ':')
            return false;
        static const char places[] = {0, 1, 2, 3, 5, 6, 8, 9, 11, 12, 14, 15, 17, 18};
        for (int i = 0; i < 14; i++) *out++ = at[(int)places[i]];
        if (!all_digits(span(start, out))) return false;
        bool in_zone = false;
        for (size_t i = 19; i < (size_t)date->size; i++) { /* Python converts other zones than UTC, AM and PM */
            if ((at[i] | 32) == 'm' && ((at[i - 1] | 32) == 'a' || (at[i - 1] | 32) == 'p')) return false;
            in_zone |= at[i] == '+' || at[i] == '-';
            if (in_zone && at[i] >= '1' && at[i] <= '9') return false;
        }
    } else {
        uint64_t seconds;
        if (date->size != 10 || !read_number(*date, at + SLACK, &seconds)) return all_digits((Span){at, 6});
        int year = (int)(seconds / 1000000);
        if (year >= dialect->first_year && year <= dialect->last_year) return true;
        struct tm t;
        if (sizeof(time_t) < 8 || !gmtime_r(&(time_t){(time_t)seconds}, &t)) return false;
        year = t.tm_year + 1900;
        int pairs[] = {year / 100, year % 100, t.tm_mon + 1, t.tm_mday, t.tm_hour, t.tm_min, t.tm_sec};
        for (int i = 0; i < 7; i++) *out++ = (char)('0' + pairs[i] / 10), *out++ = (char)('0' + pairs[i] % 10);
    }
    *date = span(start, arena->at = out);
    return true;
}

/* OpenWayback puts the WARC record's type before the JSON. */
RARE bool take_record_type(Arena *arena, Span type, Span *field) {
    if (equal(type, (Span){"response", 8}) || equal(type, (Span){"resource", 8})) return true;
    char *start = arena_room(arena, 5 + type.size);
    if (!start || !all_between(type, 'a', 'z')) return false;
    field[MIME] = span(start, arena->at = put(put(start, (Span){"warc/", 5}), type));
    return true;
}

HOT bool is_usual_date(Span date) { return date.size >= 14 && all_digits((Span){date.at, 6}); }

HOT bool date_and_line(const Dialect *dialect, Arena *arena, Span line, bool may_be_iso, Span *field) {
    bool usual = is_usual_date(field[DATE]);
    field[dialect->field_count] = line;
    return __builtin_expect(usual, 1) || plain_date(dialect, arena, &field[DATE], may_be_iso);
}

/* Fills `field` from a line of columns. A status column that the layout lacks has no address. */
HOT bool cut_line_fields(const Dialect *dialect, Arena *arena, const char **start, int count, Span *field) {
    return (__builtin_expect(column_fields(dialect, start, count, field), 1) || untidy_fields(dialect, start, count, field)) &&
           date_and_line(dialect, arena, span(start[0], start[count] - 1), dialect->delimiter != ' ', field);
}

/* The same for any line. Returns the start of the next, or NULL to decline. The line ends with a
 * control character at least SLACK before `end`. */
HOT const char *line_fields(const Dialect *dialect, Arena *arena, const char *line, const char *end, Span *field) {
    const char *start[COLUMN_LIMIT + CUT_SLACK], **last = start, *stop = line;
    start[0] = line;
    /* JSON starts at a brace that opens the line or follows a space. Other braces are text. */
    while (*stop != '{' || dialect->delimiter != ' ' || (stop > line && stop[-1] != ' ')) {
        stop += *stop == '{';
        if (!(stop = find_cuts(stop, end, dialect->delimiter, '{', &last, start + COLUMN_LIMIT))) return NULL;
        if (*stop != '{') break;
    }
    int count = (int)(last - start);
    if (*stop != '{') {
        start[++count] = stop + 1;
        return cut_line_fields(dialect, arena, start, count, field) ? after_line_end(stop, end) : NULL;
    }
    if (count == 1 || count > 3 || !(stop = json_fields(dialect, arena, stop, end, field))) return NULL;
    if (count) field[KEY] = token(start, 0), field[DATE] = token(start, 1);
    else if (is_dash(field[KEY]) && is_dash(field[URL])) return NULL;
    if (count == 3 && !take_record_type(arena, token(start, 2), field)) return NULL;
    return date_and_line(dialect, arena, span(line, stop), true, field) ? after_line_end(stop, end) : NULL;
}

#endif
