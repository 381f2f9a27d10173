// Sorts and filters all the rows, and draws only a page of them.
const PAGE = 200;

for (const root of document.querySelectorAll(".points")) {
  const { columns, axes, rows } = JSON.parse(root.querySelector("script").textContent);
  const [input, head, body, count, more] = ["input", "thead", "tbody", ".count", ".more"].map((s) => root.querySelector(s));
  let limit = PAGE;

  const show = (value, column) => {
    if (value === null) return "";
    if (typeof value === "boolean") return value ? "yes" : "no";
    if (typeof value !== "number" || Number.isInteger(value) || axes.includes(columns[column])) return String(value);
    return Math.abs(value) >= 1000 ? value.toFixed(0) : String(Number(value.toPrecision(4)));
  };

  // A term is a word to look for, or a comparison such as size>=1024.
  const test = (term) => {
    const [, name, operator, wanted] = term.match(/^(\w+)(<=|>=|=|<|>)(.+)$/) ?? [];
    const column = columns.indexOf(name);
    if (column < 0) return (row) => row.some((value) => String(value ?? "").toLowerCase().includes(term.toLowerCase()));
    return (row) => {
      const value = row[column];
      if (typeof value !== "number") return operator === "=" && show(value, column) === wanted;
      return operator.includes(value < Number(wanted) ? "<" : value > Number(wanted) ? ">" : value === Number(wanted) ? "=" : "?");
    };
  };

  const draw = () => {
    const tests = input.value.split(/\s+/).filter(Boolean).map(test);
    const kept = rows.filter((row) => tests.every((passes) => passes(row)));
    body.replaceChildren();
    for (const row of kept.slice(0, limit)) {
      const line = body.insertRow();
      row.forEach((value, column) => { line.insertCell().textContent = show(value, column); });
    }
    count.textContent = `${kept.length} of ${rows.length} points`;
    more.hidden = kept.length <= limit;
  };

  const headings = head.insertRow();
  columns.forEach((name, column) => {
    const cell = headings.appendChild(document.createElement("th"));
    cell.appendChild(document.createElement("button")).textContent = name;
    cell.onclick = () => {
      const sign = cell.ariaSort === "ascending" ? -1 : 1;
      for (const other of headings.cells) other.ariaSort = null;
      cell.ariaSort = sign > 0 ? "ascending" : "descending";
      // What is unknown goes last either way.
      rows.sort(({ [column]: a }, { [column]: b }) => (a === null) - (b === null) || sign * ((a > b) - (a < b)));
      draw();
    };
  });
  input.oninput = () => { limit = PAGE; draw(); };
  more.onclick = () => { limit += 5 * PAGE; draw(); };
  draw();
}
