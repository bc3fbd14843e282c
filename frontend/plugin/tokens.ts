/** Splits a line of the model language for colouring. Python alone decides what a line means. */

export type Kind =
  | "magic" | "comment" | "keyword" | "variable" | "state" | "number" | "string" | "operator";

export interface Token {
  from: number;
  to: number;
  kind: Kind;
}

const SIGN = String.raw`<->|->|--|[→|｜=＝?？,，、:：()（）\[\]［］{}｛｝;]`;
const QUOTED = String.raw`"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|“[^”]*”?`;
const PIECE = new RegExp(`(#.*)|(${SIGN})|(${QUOTED})|(?:(?!${SIGN})[^\\s#"“])+`, "g");
/** Within `normal(...)`, signs end a name, but not an exponent. */
const TERM = /(\d+\.?\d*|\.\d+)(e[-+]?\d+)?(\/\d+|%)?(?!\w)|([-+*−])|[^-+*−]+/gi;
const KEYWORD =
  /^\s*(?:(p|u|factor|information|potential)\s*[(（]|(observe|infer|steps|times|grid|do|case|task|position|title|comment|model|decision|utility|continuous|unobserved|fitted|exposure|outcome|adjusted)\s+(?!<->|->|--)[^\s,，:：→#])/i;
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?(\/[\d.]+|%)?$/i;
const CALL = /^(noisy[_-]or|noisy[_-]max|deterministic|normal|variance|poisson|stationary)$/i;

/** What a word is, by the line's keyword: before the first `:` or `=`, and after it. */
const ROLES: Record<string, [Kind, Kind]> = {
  row: ["state", "number"],
  p: ["variable", "number"],
  u: ["variable", "number"],
  factor: ["variable", "number"],
  information: ["variable", "number"],
  potential: ["variable", "number"],
  position: ["variable", "number"],
  steps: ["number", "number"],
  infer: ["state", "number"],
  case: ["string", "string"],
  title: ["variable", "string"],
  comment: ["variable", "string"],
  model: ["state", "state"],
};

const keywordOf = (line: string) => KEYWORD.exec(line)?.slice(1).join("").toLowerCase();

/** Whether the lines indented under `line` are its rows. */
export function opensRows(line: string): boolean {
  return ["p", "u", "factor", "case"].includes(keywordOf(line) ?? "");
}

/** `header` is the line under which `line` is a row, if it is one. */
export function tokens(line: string, header?: string): Token[] {
  const keyword = header ? undefined : keywordOf(line);
  const isRow = header !== undefined && keywordOf(header) !== "case";
  const [before, after] = ROLES[isRow ? "row" : (keyword ?? "")] ?? ["variable", "state"];
  const found: Token[] = [];
  let role = before;
  let inBrackets = false;
  let inNormal = false;
  for (const match of line.matchAll(PIECE)) {
    const [text, comment, sign, quoted] = match;
    const from = match.index;
    const add = (kind: Kind) => found.push({ from, to: from + text.length, kind });
    if (comment) add("comment");
    else if (sign) {
      if (/[:：=＝]/.test(sign)) role = after;
      if (/[[\]［］]/.test(sign)) inBrackets = /[[［]/.test(sign);
      if (/->|--|[→|｜=＝?？]/.test(sign)) add("operator");
    } else if (!found.length && (keyword || (isRow && /^(else|leak)$/i.test(text)))) add("keyword");
    else if (keyword === "fitted" && found.length === 1) add("keyword");
    else if (keyword === "task" && found.length < 3) add(found.length === 1 ? "state" : "keyword");
    else if (quoted && after === "string") add("string");
    else if (inBrackets && (role !== "number" || inNormal)) add("number");
    else if (role !== "number" || NUMBER.test(text)) add(role);
    else if (CALL.test(text)) {
      inNormal ||= /^normal$/i.test(text);
      add("keyword");
    } else if (inNormal && !quoted) found.push(...terms(text, from));
    else add(inNormal ? "variable" : "state");
  }
  return found;
}

/** The numbers, signs and parents in a piece of a mean, which stands at `start`. */
function terms(text: string, start: number): Token[] {
  return [...text.matchAll(TERM)].map((match) => ({
    from: start + match.index,
    to: start + match.index + match[0].length,
    kind: match[1] ? "number" : match[4] ? "operator" : "variable",
  }));
}
