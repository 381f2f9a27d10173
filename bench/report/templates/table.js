// Sorts and filters all the rows, and draws only a page of them. The view is kept in the URL's fragment.
const PAGE = 80;
// The columns that identify a point stay in sight while they take no more than this share of the width.
const STICKY_SHARE = 0.6;
const PRINTED_WIDTH_PX = 940;

document.querySelectorAll(".explore").forEach((root, number) => {
  const { columns, meanings, names, figures, rows, plots } = JSON.parse(root.querySelector("script").textContent);
  const parts = ["input", ".points .scroll", "thead", "tbody", ".count", ".meaning", ".more", ".copy"];
  const [input, scroll, head, body, count, meaning, more, copy] = parts.map((each) => root.querySelector(each));
  const [basis, verdict] = ["tail_basis", "verdict"].map((name) => columns.indexOf(name));
  const param = (name) => (number ? `${name}${number + 1}` : name);
  let limit = PAGE, kept = [], sort = "", hidden = new Set(), selected = null;

  const show = (row, column) => {
    const value = row[column];
    if (value === null) return "";
    if (typeof value === "boolean") return value ? "yes" : "no";
    if (typeof value !== "number" || column < names) return String(value);
    const bound = columns[column] === "tail_pct" && row[basis] === "at least" ? "≥ " : "";
    return bound + (Math.abs(value) >= 1000 ? value.toFixed(0) : Number(value.toPrecision(4)));
  };

  const describe = (id) => {
    const named = (column) => (rows[id][column] === null ? [] : `${columns[column]}=${show(rows[id], column)}`);
    if (id < 0) return [];
    const identity = columns.slice(0, names).flatMap((name, column) => (name === "kernel" ? rows[id][column] : named(column)));
    return [identity.join(", "), ...figures.map((name) => columns.indexOf(name)).flatMap(named).map((text) => text.replace("=", ": "))];
  };

  const stick = () => {
    let left = 0;
    const room = STICKY_SHARE * scroll.clientWidth;
    [...head.rows[0].cells].slice(0, names).map((cell) => cell.getBoundingClientRect().width).forEach((width, column) => {
      const offset = column && left + width > room ? "" : `${left}px`;
      for (const line of [...head.rows, ...body.rows]) line.cells[column].style.left = offset;
      left += width;
    });
  };

  const drawRows = (most) => {
    const shown = kept.slice(0, most);
    if (kept.indexOf(selected) >= most) shown.unshift(selected);
    body.replaceChildren(...shown.map((id) => {
      const line = Object.assign(document.createElement("tr"), { tabIndex: -1, ariaSelected: String(id === selected) });
      Object.assign(line.dataset, { id, verdict: rows[id][verdict] ?? "" });
      columns.forEach((_, column) => { line.insertCell().textContent = show(rows[id], column); });
      return line;
    }));
    more.hidden = kept.length <= most;
    stick();
  };

  const draw = () => {
    let problem = "";
    kept = rows.map((_, id) => id);
    if (input.value.trim()) {
      try {
        kept = kept.filter(filterOf(input.value, columns, names, rows, show));
      } catch (error) {
        [kept, problem] = [[], ` ${error.message}`];
      }
    }
    const sign = sort.startsWith("-") ? -1 : 1, by = columns.indexOf(sort.replace(/^-/, ""));
    // What is unknown goes last either way.
    const order = (a, b) => (a === null) - (b === null) || sign * ((a > b) - (a < b));
    if (by >= 0) kept.sort((a, b) => order(rows[a][by], rows[b][by]));
    [...head.rows[0].cells].forEach((cell, column) => { cell.ariaSort = column !== by ? null : sign > 0 ? "ascending" : "descending"; });
    count.textContent = `${kept.length} of ${rows.length} points${problem && "."}${problem}`;
    input.ariaInvalid = String(Boolean(problem));
    drawRows(limit);
    const passing = kept.length < rows.length ? new Set(kept) : null;
    for (const update of updates) update(passing, hidden, selected);
  };

  const change = () => {
    const params = new URLSearchParams(location.hash.slice(1));
    const view = { filter: [input.value], sort: [sort], hide: [...hidden], row: [selected ?? ""] };
    for (const [name, values] of Object.entries(view)) {
      params.delete(param(name));
      for (const value of values) if (value !== "") params.append(param(name), value);
    }
    draw();
    history.replaceState(null, "", `#${params}`);
  };

  const load = () => {
    const params = new URLSearchParams(location.hash.slice(1));
    input.value = params.get(param("filter")) ?? "";
    [sort, hidden] = [params.get(param("sort")) ?? "", new Set(params.getAll(param("hide")))];
    selected = params.has(param("row")) ? Number(params.get(param("row"))) : null;
    draw();
  };

  const select = (id, reveal) => {
    selected = id;
    change();
    if (reveal) body.querySelector("[aria-selected=true]")?.focus();
  };
  const toggle = (kernel) => {
    if (!hidden.delete(kernel)) hidden.add(kernel);
    change();
  };

  // As `bench export` writes it: a spreadsheet would run text that starts like a formula.
  const csv = () => [columns, ...kept.map((id) => rows[id])].map((row) => row.map((value) => {
    const text = typeof value === "string" ? value.replace(/^[=+\-@\t\r]/, "'$&") : String(value ?? "");
    return /[",\n\r]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }).join(",")).join("\n") + "\n";

  const headings = head.insertRow();
  const updates = [...root.querySelectorAll("figure")].map((figure, index) => explorable(figure, plots[index], { describe, select, toggle }));
  columns.forEach((name, column) => {
    const button = headings.appendChild(document.createElement("th")).appendChild(document.createElement("button"));
    Object.assign(button, { textContent: name, title: meanings[column] });
    button.onfocus = button.onpointerenter = () => { meaning.textContent = `${name}: ${meanings[column]}`; };
    button.onclick = () => { sort = sort === name ? `-${name}` : name; change(); };
  });
  input.oninput = () => { limit = PAGE; change(); };
  more.onclick = () => { limit += 10 * PAGE; drawRows(limit); };
  body.onclick = ({ target }) => getSelection().isCollapsed && select(Number(target.closest("tr").dataset.id), true);
  scroll.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key], next = kept[kept.indexOf(selected) + step];
    if (next === undefined) return;
    event.preventDefault();
    select(next, true);
  };
  // The clipboard's own interface is missing on a page that plain HTTP has served.
  copy.onclick = () => {
    document.addEventListener("copy", (event) => { event.clipboardData.setData("text/plain", csv()); event.preventDefault(); }, { once: true });
    meaning.textContent = document.execCommand("copy") ? `${kept.length} rows are copied.` : "The browser does not allow copying.";
  };
  addEventListener("hashchange", load);
  addEventListener("resize", stick);
  addEventListener("beforeprint", () => {
    drawRows(Infinity);
    scroll.style.setProperty("--fit", Math.min(PRINTED_WIDTH_PX / body.offsetWidth, 1));
    for (const details of document.querySelectorAll("details")) details.open = true;
  });
  addEventListener("afterprint", () => drawRows(limit));
  load();
});

// The fragment holds the view, so a link within the page must leave it alone.
for (const link of document.querySelectorAll("a[href^='#']")) {
  link.onclick = (event) => {
    event.preventDefault();
    Object.assign(document.querySelector(link.hash), { tabIndex: -1 }).focus();
  };
}
