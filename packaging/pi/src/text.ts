/** Keeps a name or a message from an upstream from driving the terminal. */
export function printable(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, "\uFFFD");
}

export function describe(error: unknown): string {
  return printable(error instanceof Error ? error.message : String(error));
}

/** Splits at spaces, with a shell's quotes and backslashes. Nothing is expanded. */
export function splitWords(line: string): string[] {
  const word = /(?:[^\s'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+/gs;
  if (line.replace(word, "").trim() !== "") {
    throw new Error("invalid_usage: a quote is not closed, or a backslash ends the line");
  }
  return (line.match(word) ?? []).map((quoted) =>
    quoted.replace(
      /\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)"/gs,
      (_all, escaped?: string, single?: string, double?: string) =>
        escaped ?? single ?? double?.replace(/\\(["\\$`])/g, "$1") ?? "",
    ),
  );
}
