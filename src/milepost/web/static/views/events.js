// Each kind of event as a title and a body. Kinds that are not listed are bookkeeping.

import { url } from "../api.js";
import { h } from "../dom.js";
import { capital, dollars, duration, json } from "../format.js";
import { show } from "../forms.js";
import { bullets, date, link, prose } from "../parts.js";
import { account, audit, blobLink, checkResults } from "./evidence.js";
import { sessionFeed } from "./session.js";

const DECISIONS = { done: "Asks for the finish", ask: "Asks you", blocked: "Sees no way on" };
const problem = (text) => h("p.problem", text);
const checks = (title) => (event, feed) =>
  (event.results ?? event.hooks).length > 0 ? [title, checkResults(feed, event)] : null;

const KINDS = {
  started: (event) => ["Goal", prose(event.goal) || "The run started."],
  pinned: (event, feed) => [
    "Runbook",
    h("div.row", event.runbook.name, blobLink(feed, "Runbook text", event.text)),
  ],
  warned: (event) => ["Warning", prose(event.message)],
  decided: ({ decision }) => [decision.contract ? "Contract" : "Decision", decided(decision)],
  executed: (event) => ["Report", prose(event.report)],
  checked: (event, feed) => checks(event.purpose === "user" ? "Your checks" : "Checks")(event, feed),
  audited: (event) => ["Audit", audit(event.audit)],
  round_ended: (event) => (event.failure ? ["Failure", account(event.failure)] : null),
  session_ended: session,
  screenshot,
  reply_refused: (event) => ["Reply refused", problem(`${capital(event.role)}: ${event.reason}`)],
  delayed: (event) => ["Delay", prose(event.reason)],
  fell_back: (event) => [
    "Fallback",
    prose(`The fallback takes over as ${event.role}. ${event.reason}`),
  ],
  moved: (event, feed) => [
    "Move",
    h("b", `${event.from} → ${event.to}`),
    prose(event.rule),
    checkResults(feed, event),
  ],
  refused: (event, feed) => [
    "Move refused",
    h("b", `${event.from} → ${event.to}`),
    event.results ? checkResults(feed, event) : problem(event.failure),
  ],
  entered: checks("On entering"),
  patched: (event) => ["Working state", h("pre", json(event.patch))],
  required: (event) => ["Check added", h("code", event.check.run ?? event.check.file), prose(event.reason)],
  waived: (event) => ["Check dropped", prose(`Number ${event.number}`)],
  attested: (event) => ["Attested", h("b", event.item), prose(event.evidence)],
  approval_asked: (event) => ["To approve", bullets(event.items)],
  approved: (event) => [event.granted ? "Approved" : "Not approved", bullets(event.items)],
  asked: (event) => ["Question", prose(event.question)],
  told: (event) => [event.by ? `Note (${event.by})` : "Your note", prose(event.text)],
  observed: ({ by, added = [], altered = [] }) =>
    by === "person" && added.length + altered.length > 0
      ? ["Outside edits", bullets([...added, ...altered])]
      : null,
  accepted: (event) => ["Accepted", bullets([...event.paths, ...(event.doubts ?? [])])],
  proved: ({ doubts = [] }) => doubts.length > 0 && ["Doubts", doubts.map(({ text }) => account(text))],
  saved: (event) => ["Saved", prose(capital(event.reason)), bullets(event.paths)],
  rolled_back: (event) => [
    "Rolled back",
    prose(event.round ? `To the end of round ${event.round}` : "To the start"),
  ],
  rewound: (event) => ["Rolled back", prose(`To the last entry into ${event.state}`)],
  merged: ({ conflicts }) => ["Merged", conflicts ? [problem("With conflicts in:"), bullets(conflicts)] : "A child's work"],
  committed: ({ commit, subject }) => subject && ["Commit", h("p", h("code", commit.slice(0, 7)), ` ${subject}`)],
  set_aside: (event) => ["Set aside", prose(`${event.requirements.join(", ")}: ${event.reason}`)],
  plan_approved: () => ["Approved", "The plan"],
  resumed: () => ["Resumed"],
  ended: ({ cause, reason }) => [
    cause === "done" ? "Done" : "Halted",
    account(cause === "doubt" ? "A person must rule on the doubts." : reason),
  ],
};

export const when = (event) => date(Date.parse(event.time) / 1000);

export const eventRows = (feed, events = feed.events) =>
  events.flatMap((event) => {
    const [title, ...body] = KINDS[event.type]?.(event, feed) || [];
    return title ? [h("div.event", h("h3", title), h("div.stack.tight", body), when(event))] : [];
  });

function decided({ decision, contract, message, requirements = [], drop = [] }) {
  const list = (title, items) => items?.length > 0 && h("div", h("p.muted.small", title), bullets(items));
  return [
    decision !== "execute" && prose([DECISIONS[decision], message].filter(Boolean).join(": ")),
    contract && h("p.prose", h("b", `${contract.requirements.join(", ")}: `), contract.task),
    list("Acceptance", contract?.acceptance),
    list("Constraints", contract?.constraints),
    list(
      "Requirements set",
      requirements.map(({ id, text }) => `${id}: ${text}`),
    ),
    list(
      "Requirements dropped",
      drop.map(({ id, reason }) => `${id}: ${reason}`),
    ),
  ];
}

export function sessionFacts(began, { seconds, usage }) {
  const time = seconds < 1 ? "under 1s" : duration(seconds);
  return [began?.model, time, usage.cost_usd != null && dollars(usage.cost_usd)].filter(Boolean).join(" · ");
}

function session(ended, feed) {
  const { seq, role, fault, stdout, stderr, reply } = ended;
  const began = feed.latest((event) => event.type === "session_began" && event.seq < seq);
  const blobs = Object.entries({ Prompt: began?.prompt, Reply: reply, Output: stdout, Errors: stderr });
  async function load() {
    const said = sessionFeed(feed, role);
    await said.recall(ended);
    return said.element;
  }
  return [
    capital(role),
    h(
      "div.row",
      h("span.muted.small", sessionFacts(began, ended)),
      ended.feed && link("Feed", () => show(`The ${role}'s session`, load)),
      blobs.map(([title, name]) => blobLink(feed, title, name)),
    ),
    fault && problem(fault.message),
  ];
}

function screenshot({ role, blob, caption }, feed) {
  const image = () =>
    h("img", {
      src: url(`runs/${feed.id}/screenshots/${blob}`),
      alt: caption || "Screenshot",
      loading: "lazy",
    });
  const onclick = () => show("Screenshot", async () => h("figure", image()));
  return [
    "Screenshot",
    h("figure", h("button", { onclick }, image()), h("figcaption", `${capital(role)}: ${caption}`)),
  ];
}
