const unescape = (text) => text.replace(/\\(.)/g, (_, char) => (char === "n" ? "\n" : char));

/** The samples of `name` in a `/metrics` text that carry all of `labels`. */
export function series(text, name, labels = {}) {
  return text
    .split("\n")
    .filter((line) => line.startsWith(`${name}{`) || line.startsWith(`${name} `))
    .map((line) => ({
      labels: Object.fromEntries(
        [...line.matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/gs)].map(([, key, value]) => [key, unescape(value)]),
      ),
      value: Number(line.slice(line.lastIndexOf(" ") + 1)),
    }))
    .filter((sample) => Object.entries(labels).every(([key, value]) => sample.labels[key] === value));
}

export function sum(text, name, labels) {
  return series(text, name, labels).reduce((total, sample) => total + sample.value, 0);
}
