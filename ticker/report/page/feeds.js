// Polling the controller. Each answer has a loop of its own, so that a slow one holds up no other.

const REFRESH_MS = 2000, STALE_MS = 10000, PATIENCE_MS = 20000;

class Feed {
  // `question` gives the query, or nothing while this answer is not on show. `basis` gives what else it depends on.
  constructor(path, question, changed, basis = () => "") {
    Object.assign(this, {path, question, changed, basis});
  }

  get wanted() {
    const query = this.question();
    return query && JSON.stringify([query, this.basis()]);
  }

  get stale() {
    return Boolean(this.trouble) || Date.now() - this.heard > STALE_MS;
  }

  // True while the answer on show is old, or is to an earlier question.
  get loading() {
    return this.answered !== this.wanted || this.stale;
  }

  follow() {
    if (this.wanted !== this.sent) this.refresh();
  }

  forget() {
    this.data = this.answered = this.trouble = undefined;
  }

  async refresh() {
    clearTimeout(this.timer);
    this.round?.abort();
    const mine = this.round = new AbortController(), sent = this.sent = this.wanted;
    if (!sent) return;
    const patience = setTimeout(() => mine.abort(new Error("No answer")), PATIENCE_MS);
    let outcome;
    try {
      // Relative, so that the page also works under a proxy's path.
      const response = await fetch(`${this.path}?${new URLSearchParams(this.question())}`, {signal: mine.signal});
      if (!response.ok) throw new Error(`HTTP ${response.status}`);
      outcome = {data: await response.json(), answered: sent, heard: Date.now(), trouble: undefined};
    } catch (trouble) {
      outcome = {trouble};
    }
    clearTimeout(patience);
    if (mine !== this.round) return;
    Object.assign(this, outcome);
    // A tab that nobody looks at costs the controller nothing.
    if (!document.hidden) this.timer = setTimeout(() => this.refresh(), REFRESH_MS);
    this.changed();
  }
}
