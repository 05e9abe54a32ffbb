// Answers the `q` in the page's address. records.py and tree.py describe the files that it reads.
// This file stays ASCII, since a server may label scripts with any encoding.
"use strict";

const result = document.getElementById("result");
const settings = JSON.parse(result.dataset.settings);
const folder = new URL(".", document.currentScript.src);
const TOTAL = 0; // the first of the kinds, before the media types

// Reading the data

const arrived = new Map();
const files = new Map();

function received(number, packed) {
  arrived.set(number, packed);
}

async function loadLines(number) {
  await new Promise((resolve) => {
    const script = document.createElement("script");
    script.onload = script.onerror = resolve;
    script.src = new URL(`${number}.js`, folder);
    document.head.append(script);
  });
  if (!arrived.has(number)) throw new Error(`its file ${number}.js did not load`);
  const bytes = Uint8Array.from(atob(arrived.get(number)), (c) => c.charCodeAt(0));
  const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const text = await new Response(inflated).text();
  return text.split("\n").map((line) => line.split("\t"));
}

function linesOf(number) {
  if (!files.has(number)) files.set(number, loadLines(number));
  return files.get(number);
}

async function findRecord(host) {
  const labels = isAddress(host) ? [host] : host.split(".").reverse();
  const escaped = labels.map((label) => label.replaceAll(",", "%2c").replaceAll("~", "%7e"));
  const key = `${escaped.join(",")},~`;
  let line = [key, settings.root];
  for (let level = 0; line && level <= settings.levels; level++) {
    line = (await linesOf(Number(line[1]))).find(([other]) => other >= key);
  }
  if (line?.[0] !== key) return null;
  const [, letters, cells, covering, listing] = line;
  const [rowCount, rows] = listing ? JSON.parse(listing) : [0, []];
  return {
    host,
    letters,
    cells: cells.split(";").map(readCell),
    covering: covering ? covering.split(" ").map(Number) : [],
    rowCount,
    rows,
  };
}

function readCell(text) {
  const [period, ...counters] = text.split(" ");
  const [, year, archive, unsized] = period.match(/^(\d+):(\d+)(u?)$/);
  return { year, archive: Number(archive), isUnsized: Boolean(unsized), counters: counters.map(Number) };
}

// What was asked

function isAddress(host) {
  return host.includes(":") || /^\d+(\.\d+){3}$/.test(host);
}

function isUnder(host, endings) {
  return endings.some((ending) => `.${host}`.endsWith(`.${ending}`));
}

// The host as summaries spell it, or null. The browser does the punycode.
function hostOf(typed) {
  let text = typed.trim().replace(/^[<("'\u201c\u201e]+|[>)"'\u201c\u201d,;]+$/g, "");
  // A link into a web archive stands for the page that it shows.
  text = text.replace(/^[^?#]*?\/\d{4,17}(?:[a-z]{2}_|\*)?\/(?=https?:\/\/)/i, "");
  text = text.replace(/^(?:[a-z][a-z0-9+.-]*:)?\/\/|^\*?\./i, "");
  if (/^[0-9a-f]*(:[0-9a-f]*){2,}$/i.test(text)) text = `[${text}]`;
  let host;
  try {
    host = new URL(`http://${text}`).hostname.replace(/^\[|\]$|\.+$/g, "");
  } catch {
    return null;
  }
  if (/[%*]/.test(host)) return null;
  return host.replace(/^www\d*\.(?=[^.]+\.)/, "") || null;
}

// What each archive holds: "held", "none" or "cannot tell", and why.
async function answersFor(host, record) {
  const labels = isAddress(host) ? [] : host.split(".");
  const above = [];
  for (let at = 1; at < labels.length - 1; at++) {
    above.push(await findRecord(labels.slice(at).join(".")));
  }
  return settings.archives.map((archive, position) => {
    const cells = record?.cells.filter((cell) => cell.archive === position) ?? [];
    const row = above.find((each) => each?.covering.includes(position));
    let doubt = null;
    if (row) {
      doubt = ["Its summary counts all of ", link(row.host, row.letters), " as one row."];
    } else if (settings.endings.length && !isUnder(host, settings.endings)) {
      doubt = [`This report covers only .${settings.endings.join(", .")}.`];
    } else if (archive.isPartial) {
      doubt = ["Its summary leaves a part of the archive out."];
    }
    return { ...archive, cells, doubt, isOneRow: record?.covering.includes(position) };
  });
}

// Words and numbers

function count(number) {
  return number.toLocaleString("en-US");
}

function size(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
  while (bytes >= 999.5 && units.length > 1) {
    bytes /= 1000;
    units.shift();
  }
  return `${Number(bytes.toPrecision(3))} ${units[0]}`;
}

// The captures of one type, or of all, and their size in words.
function amount(cells, kind) {
  const counted = cells.filter((cell) => !cell.isUnsized);
  const sum = (at) => counted.reduce((total, cell) => total + cell.counters[at], 0);
  const lacks = cells.some((cell) => cell.isUnsized && (kind === TOTAL || cell.counters[kind]));
  const bytes = sum(settings.kinds.length + kind);
  const text = bytes ? `${lacks ? "at least " : ""}${size(bytes)}` : "unknown";
  return { captures: sum(kind), size: text };
}

function yearsOf(cells) {
  return [...new Set(cells.map((cell) => cell.year))].sort();
}

function spelled(host, letters) {
  return letters && letters !== host ? `\u2068${letters}\u2069 (${host})` : host;
}

// The page. Outside text only ever goes in as text nodes.

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function link(host, letters) {
  return element("a", { href: `?q=${encodeURIComponent(host)}` }, spelled(host, letters));
}

// `texts` are the columns that hold words. `width` is what the table needs, in em.
function table(titles, rows, texts, width) {
  const style = (at) => ({ className: texts.includes(at) ? "text" : "" });
  const head = titles.map((title, at) => element("th", { scope: "col", ...style(at) }, title));
  const body = rows.map((row) => {
    const cells = row.map((value, at) => {
      const cell = element("td", style(at), value && element("span", {}, ...[value].flat()));
      cell.dataset.title = titles[at];
      return cell;
    });
    return element("tr", {}, ...cells);
  });
  const className = `needs-${Math.min(72, 4 * Math.ceil(width / 4))}`;
  const parts = [element("thead", {}, element("tr", {}, ...head)), element("tbody", {}, ...body)];
  return element("div", { className: "sheet" }, element("table", { className }, ...parts));
}

function panel(id, title, reading, ...content) {
  const note = element("p", { className: "reading" }, reading);
  return element("figure", { id, className: "wide" }, element("h3", {}, title), ...content, note);
}

function overview(answers) {
  const rows = answers.map(({ label, cells, doubt }) => {
    if (!cells.length) return [label, doubt ? ["Cannot tell. ", ...doubt] : `None${settings.dates}`, "", "", ""];
    const [total, years] = [amount(cells, TOTAL), yearsOf(cells)];
    const span = years.length > 1 ? `${years[0]}-${years.at(-1)}` : years[0];
    const answer = doubt ? ["Yes, and perhaps more. ", ...doubt] : "Yes";
    return [label, answer, count(total.captures), total.size, span];
  });
  const titles = ["Archive", "Holds it", "Captures", "Size", "Years"];
  let reading = "The figures include its subdomains, and www.";
  for (const { label, cells, hasHiddenUnsized } of answers) {
    if (cells.length && hasHiddenUnsized) reading += ` Sizes in ${label} may be too low.`;
  }
  return panel("holders", "Who holds it", reading, table(titles, rows, [0, 1], 36));
}

function details({ label, cells, isOneRow, hasHiddenUnsized }, position) {
  const kinds = [...settings.kinds.keys()].filter((kind) => amount(cells, kind).captures);
  const row = (title, some) => [
    title,
    ...kinds.map((kind) => {
      const found = amount(some, kind);
      const text = found.size === "unknown" ? "size unknown" : found.size;
      return found.captures ? [count(found.captures), element("small", {}, text)] : "\u2013";
    }),
  ];
  const rows = yearsOf(cells).map((year) => row(year, cells.filter((cell) => cell.year === year)));
  rows.push(row("All years", cells));
  const titles = ["Year", ...kinds.map((kind) => settings.kinds[kind])];
  const sheet = table(titles, rows, [], 6 * titles.length);
  sheet.querySelector("tbody").lastChild.className = "total";
  let reading = "Captures, with their size below.";
  if (isOneRow) reading += " This summary does not tell subdomains apart.";
  if (hasHiddenUnsized) reading += " Its index lacks some sizes, so these may be too low.";
  return panel(`archive-${position + 1}`, label, reading, sheet);
}

function subdomains({ rowCount, rows, covering }) {
  const lines = rows.map(([host, letters, captures, holders]) => {
    const labels = holders.map((position) => settings.archives[position].label);
    const named = labels.length > 3 ? `${labels.length} archives` : labels.join(", ");
    return [link(host, letters), count(captures), named];
  });
  let reading = "Each line is a row of the summaries, with its captures in all of them together.";
  if (covering.length) {
    reading += " A summary that does not tell subdomains apart has them in the domain's own line.";
  }
  if (rowCount > rows.length) {
    reading += ` These are the largest ${rows.length} of ${count(rowCount)}; search for any other.`;
  }
  const sheet = table(["Name", "Captures", "Held by"], lines, [0, 2], 28);
  return panel("subdomains", "Subdomains", reading, sheet);
}

function verdict(answers) {
  const held = answers.filter((answer) => answer.cells.length).length;
  const open = answers.filter((answer) => !answer.cells.length && answer.doubt).length;
  if (open === answers.length) return "These summaries cannot tell whether it is held.";
  if (!held && !open) return `None: these summaries have no capture of it${settings.dates}.`;
  if (answers.length === 1) return `${answers[0].label} holds it.`;
  const rest = open ? ` For ${open}, the summaries cannot tell.` : "";
  return `Held by ${held} of ${answers.length} archives.${rest}`;
}

// Other names that may be what was meant.
async function suggestions(typed, host) {
  // Older indexes spell a sharp s as "ss", and a final sigma as any other.
  const older = hostOf(typed.replace(/[\u00df\u1e9e]/g, "ss").replaceAll("\u03c2", "\u03c3"));
  const names = host.includes(".") ? [older] : settings.tlds.map((tld) => `${host}.${tld}`);
  const others = await Promise.all(names.filter((name) => name && name !== host).map(findRecord));
  return others.filter(Boolean).map((other) => link(other.host, other.letters));
}

async function search(typed) {
  const host = hostOf(typed);
  if (!host) return [element("p", {}, "That is not a domain or a URL, such as example.org.")];
  const record = await findRecord(host);
  const links = await suggestions(typed, host);
  const hints = links.map((other) => element("p", {}, "See also ", other, "."));
  if (!record && !host.includes(".") && !isAddress(host)) {
    return [element("p", {}, "Type the whole name with its ending, such as example.org."), ...hints];
  }
  const answers = await answersFor(host, record);
  const name = spelled(host, record?.letters);
  document.title = `${name}: ${document.title}`;
  if (/[^/]\/[^/]/.test(typed)) {
    const text = "Summaries count whole sites. They cannot tell whether one page is held.";
    hints.push(element("p", {}, text));
  }
  const panels = [
    overview(answers),
    ...answers.flatMap((answer, at) => (answer.cells.length ? [details(answer, at)] : [])),
    ...(record?.rows.length ? [subdomains(record)] : []),
  ];
  const own = element("a", { href: `?q=${encodeURIComponent(host)}` }, "Link to this result");
  return [
    element("h2", {}, name),
    element("p", { className: "finding" }, element("strong", {}, verdict(answers)), " ", own),
    ...hints,
    element("div", { className: "panels" }, ...panels),
  ];
}

async function answerAddress() {
  const box = document.getElementById("q");
  box.value = new URLSearchParams(location.search).get("q") ?? "";
  if (!box.value.trim()) return box.focus();
  result.replaceChildren("Searching\u2026");
  try {
    result.replaceChildren(...(await search(box.value)));
  } catch (error) {
    const advice = "Reload the page, and check that the whole folder was copied.";
    const text = `The search failed: ${error.message}. ${advice}`;
    result.replaceChildren(element("p", { className: "limits" }, text));
  }
}

answerAddress().then(() => (result.dataset.done = ""));
