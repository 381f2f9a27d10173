// The table's filter: words, and comparisons such as size>=2^10. A bad term throws an Error that names it.
const WORD = String.raw`"[^"]*"|'[^']*'|[^\s<>=!]+`;
const TERM = new RegExp(String.raw`(${WORD})(?:\s*(<=|>=|==|!=|=|<|>)\s*(${WORD})?)?|\S+`, "g");
const TRUTHS = new Map([["true", true], ["yes", true], ["1", true], ["false", false], ["no", false], ["0", false]]);

const plain = (word) => word.replace(/^(["'])(.*)\1$/, "$2").toLowerCase();

function numberIn(word) {
  const digits = word.replace(/(?<=\d)[,_](?=\d{3}(?!\d))/g, "").replace(/[%×]$/, "");
  const parts = digits.split(/\^|\*\*/).map((part) => (part.trim() ? Number(part) : NaN));
  return parts.length > 2 ? NaN : parts.reduce((base, power) => base ** power);
}

// The first `names` columns name a point. `show` gives a cell as the table has it.
function filterOf(query, columns, names, rows, show) {
  const kinds = columns.map((_, column) => typeof rows.find((row) => row[column] !== null)?.[column]);

  const word = (wanted) => {
    const searched = columns.flatMap((_, column) => (column < names || kinds[column] === "string" ? column : []));
    const anyCell = (matches) => (id) => searched.some((column) => matches(String(rows[id][column] ?? "").toLowerCase()));
    // A whole name wins over a part of one.
    const whole = anyCell((cell) => cell === wanted);
    return rows.some((_, id) => whole(id)) ? whole : anyCell((cell) => cell.includes(wanted));
  };

  const comparison = (name, operator, wanted) => {
    const column = [columns.indexOf(name), columns.findIndex((each) => each.toLowerCase() === plain(name))].find((at) => at >= 0);
    if (column === undefined) throw new Error(`there is no column ${name}`);
    const kind = kinds[column], ordered = /[<>]/.test(operator);
    const value = kind === "number" ? numberIn(wanted) : kind === "boolean" ? TRUTHS.get(wanted) : wanted;
    if (value === undefined) throw new Error(`${name} is yes or no`);
    if (Number.isNaN(value)) throw new Error(`${name} takes a number`);
    if (ordered && kind !== "number") throw new Error(`${name} takes only = and !=`);
    const equal = (id) => {
      const cell = rows[id][column], near = Math.abs(cell - value) < 1e-3 * Math.abs(value);
      return (kind === "string" ? cell?.toLowerCase() : cell) === value || (near && show(rows[id], column) === String(value));
    };
    if (!ordered) return (id) => equal(id) !== (operator === "!=");
    const beyond = (cell) => (operator[0] === "<" ? cell < value : cell > value);
    return (id) => rows[id][column] !== null && (equal(id) ? operator.length > 1 : beyond(rows[id][column]));
  };

  const terms = [...query.replace(/,(?=\s|$)/g, " ").matchAll(TERM)].filter(([term]) => term.toLowerCase() !== "and");
  const tests = terms.map(([term, name, operator, wanted]) => {
    try {
      if (name === undefined) throw new Error("it needs a column before it");
      if (operator && wanted === undefined) throw new Error("it needs a value after it");
      const test = operator ? comparison(name, operator, plain(wanted)) : word(plain(name));
      if (!rows.some((_, id) => test(id))) throw new Error("no row matches it");
      return test;
    } catch (error) {
      throw new Error(`“${term.trim()}”: ${error.message}.`);
    }
  });
  return (id) => tests.every((passes) => passes(id));
}
