import type { SessionHead, SessionView, UsageReader } from "../usage/views.ts";

export interface SessionQuery {
  /** Words that must all occur, in any case. */
  q: string;
  offset: number;
  limit: number;
}

export interface SessionList {
  /** How many match, on all pages. */
  total: number;
  sessions: SessionView[];
}

function search(heads: readonly SessionHead[], query: string): readonly SessionHead[] {
  const words = query.toLowerCase().match(/\S+/g);
  if (!words) return heads;
  return heads.filter(({ title, workspace, id, source }) => {
    const text = `${title ?? ""} ${workspace ?? ""} ${id} ${source}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

/** Sums only the sessions that it returns. */
export function listSessions(usage: UsageReader, { q, offset, limit }: SessionQuery): SessionList {
  const matches = search(usage.heads(), q);
  const sessions = matches.slice(offset, offset + limit).flatMap((head) => usage.session(head) ?? []);
  return { total: matches.length, sessions };
}

/** Should two sources share the id and none be named, the session that was active last. */
export function findSession(usage: UsageReader, id: string, source?: string): SessionView | undefined {
  if (source) return usage.session({ source, id });
  const head = usage.heads().find((candidate) => candidate.id === id);
  return head && usage.session(head);
}
