import type { SessionFact } from "../facts/facts.ts";
import { Account } from "./account.ts";
import type { SessionHead } from "./views.ts";

export interface Member {
  account: Account;
  depth: number;
  /** Null directly under the family's root. */
  above: Member | null;
}

/** A root session and all that it spawned. */
export interface Family {
  head: SessionHead;
  /** Missing when only subagents name it: its log is gone or unreadable, or the parents form a cycle. */
  root: Account | undefined;
  /** Oldest first, each followed by its own descendants. */
  subagents: Member[];
}

function byCreation({ fact: a }: Account, { fact: b }: Account): number {
  return a.createdAt - b.createdAt || (a.id < b.id ? -1 : 1);
}

function headOf(source: string, id: string, root: Account | undefined, subagents: Member[]): SessionHead {
  const head: SessionHead = {
    source,
    id,
    title: root?.fact.label ?? null,
    workspace: (root ?? subagents[0]?.account)?.fact.workspace ?? null,
    startedAt: root?.fact.createdAt ?? Infinity,
    lastActivityAt: root?.fact.lastActivityAt ?? 0,
    open: false,
    turnCount: root?.turns?.size ?? 0,
    subagentCount: subagents.length,
  };
  for (const turn of root?.turns?.values() ?? []) {
    head.lastActivityAt = Math.max(head.lastActivityAt, turn.lastActivityAt);
    head.open ||= turn.status === "running";
  }
  for (const { account } of subagents) {
    if (!root) head.startedAt = Math.min(head.startedAt, account.fact.createdAt);
    head.lastActivityAt = Math.max(head.lastActivityAt, account.fact.lastActivityAt);
    head.open ||= account.fact.status === "running";
  }
  return head;
}

/** One source's sessions, linked by parent. They may arrive in any order; links are mended on demand. */
export class Families {
  readonly #source: string;
  readonly #accounts = new Map<string, Account>();
  readonly #children = new Map<string, Set<Account>>();
  /** By the id of the root, and of every member. */
  readonly #familyOf = new Map<string, Family>();
  readonly #families = new Set<Family>();
  readonly #changed = new Set<string>();

  constructor(source: string) {
    this.#source = source;
  }

  account(id: string): Account | undefined {
    return this.#accounts.get(id);
  }

  accounts(): Iterable<Account> {
    return this.#accounts.values();
  }

  childrenOf(id: string): Account[] {
    return [...(this.#children.get(id) ?? [])].sort(byCreation);
  }

  put(fact: SessionFact): Account {
    const account = this.#accounts.get(fact.id) ?? new Account(this.#source, fact);
    if (account.fact.parent !== null) this.#children.get(account.fact.parent)?.delete(account);
    account.fact = fact;
    this.#accounts.set(fact.id, account);
    if (fact.parent !== null) {
      this.#children.set(fact.parent, (this.#children.get(fact.parent) ?? new Set<Account>()).add(account));
    }
    this.touch(fact.id);
    return account;
  }

  touch(id: string): void {
    this.#changed.add(id);
  }

  all(): Iterable<Family> {
    this.#relink();
    return this.#families;
  }

  /** The family with this root or member. */
  of(id: string): Family | undefined {
    this.#relink();
    return this.#familyOf.get(id);
  }

  #relink(): void {
    // Dissolving a family adds its members to the set, and the loop reaches them too.
    for (const id of this.#changed) {
      this.#dissolve(id);
      const parent = this.#accounts.get(id)?.fact.parent ?? null;
      if (parent !== null) this.#changed.add(parent);
    }
    for (const id of this.#changed) {
      if (this.#accounts.has(id) && !this.#familyOf.has(id)) this.#gather(this.#rootIdOf(id));
    }
    this.#changed.clear();
  }

  #dissolve(id: string): void {
    const family = this.#familyOf.get(id);
    if (!family) return;
    this.#families.delete(family);
    for (const member of [family.head.id, ...family.subagents.map(({ account }) => account.fact.id)]) {
      this.#familyOf.delete(member);
      this.#changed.add(member);
    }
  }

  #rootIdOf(start: string): string {
    const path = new Set<string>();
    let id = start;
    while (!path.has(id)) {
      path.add(id);
      const parent = this.#accounts.get(id)?.fact.parent ?? null;
      if (parent === null) return id;
      id = parent;
    }
    // Any member of a cycle could stand for it. The least id is the same whichever is read first.
    const ids = [...path];
    return ids.slice(ids.indexOf(id)).sort()[0] ?? id;
  }

  #gather(id: string): void {
    const named = this.#accounts.get(id);
    const root = named?.fact.parent === null ? named : undefined;
    const subagents: Member[] = [];
    const pending = this.childrenOf(id)
      .reverse()
      .map((account): Member => ({
        account,
        depth: root ? 1 : Math.max(1, account.fact.depth),
        above: null,
      }));
    for (let member = pending.pop(); member; member = pending.pop()) {
      subagents.push(member);
      if (member.account === named) continue;
      for (const account of this.childrenOf(member.account.fact.id).reverse()) {
        pending.push({ account, depth: member.depth + 1, above: member });
      }
    }
    const family = { head: headOf(this.#source, id, root, subagents), root, subagents };
    this.#families.add(family);
    this.#familyOf.set(id, family);
    for (const { account } of subagents) this.#familyOf.set(account.fact.id, family);
  }
}
