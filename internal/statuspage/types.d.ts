// The replies of /ui/api, as the Go files here write them, and what the scripts share.
// Times are RFC 3339. A number that is null or absent is unknown.

interface State {
  version: string;
  startedAt: string;
  now: string;
  warnings: string[];
  providers: Provider[];
  nothingSetUp: boolean;
  capture: Capture | null;
  requests: Generation[];
  earlierErrors: Generation[];
  minutes: Minute[];
  errorCounts: { code: string; count: number }[];
}

interface Capture { until: string; error?: string }
interface Fault { code: string; message: string; remedy?: string }
interface Minute { start: string; requests: number; errors: number; tokens: number }

interface Tokens { input: number; output: number; estimated: boolean; costUSD: number | null; costEstimated: boolean }

interface UsageReport { rows: UsageRow[]; total: UsageSum; thisMonth?: UsageSum; notes?: string[] }
interface UsageRow extends UsageSum { day: string; model: string }

interface UsageSum {
  requests: number;
  errors: number;
  inputTokens: number;
  cachedTokens: number;
  outputTokens: number;
  estimated: number;
  costUSD: number | null;
  costUnknown: number;
  costEstimated: number;
}

interface Generation {
  id: string;
  ended: string;
  protocol: string;
  model: string;
  status: number;
  failed: boolean;
  durationMs: number;
  firstTokenMs: number | null;
  tokens: Tokens | null;
  error: Fault | null;
}

interface Provider {
  id: string;
  name: string;
  type: string;
  hidden: boolean;
  state: Evidence;
  warning: Fault | null;
  realms: Realm[];
  keyless: boolean;
  keys: Key[];
  capabilities: { name: string; supported: boolean; reason?: string }[];
  jobs: Job[];
  presses: KeptPress[];
  claims: Claim[];
  listed: boolean;
  models: Model[];
}

interface Evidence { verdict: "not_signed_in" | "not_checked" | "ready" | "failing"; at?: string; code?: string; cause?: string; remedy?: string }
interface Realm { name: string; configured: boolean; state: Evidence; expires?: string }
interface Key { fingerprint: string; state: string; place?: string; cause?: string; remedy?: string; quota?: Quota; quotaAt?: string }
interface Quota { unit?: string; remaining: number | null; used: number | null; total: number | null; unlimited?: boolean; unknown?: string }
interface Claim { at: string; key: string; task?: string; verdict: string; credits?: number | null; errorCode?: string }
interface Prices { input: number | null; output: number | null; cacheRead: number | null; cacheWrite: number | null }

interface Model {
  id: string;
  name: string;
  cost: string;
  prices: Prices;
  contextWindow?: number;
  maxOutput?: number;
  unsupported?: string;
  adjustments: string[];
  hidden: boolean;
}

interface Job {
  job: string;
  schedule: string;
  lastRun?: string;
  lastResult?: string;
  lastError?: Fault;
  nextRun: string;
  key: string;
  pausedReason?: string;
}

interface KeptPress { number: number; button: string; began: string; running: boolean; report: ButtonReport | null; error: Fault | null }
interface ButtonReport { supported: boolean; message?: string; keys: KeyResult[] }

interface KeyResult {
  key: string;
  place?: string;
  outcome: string;
  message?: string;
  error?: Fault;
  quota?: Quota;
  reward?: { credits: number | null; detail?: string };
  tasks?: { id: string; title: string }[];
}

/** What an element may hold. A string is always text; false and nothing are left out. */
type Child = Node | string | false | null | undefined;

type Attributes = Record<string, string | number>;

interface View { id: string; name: string; mark?: Attributes; draw: () => Child[] }
interface Row { key: string; cells: (Child | Child[])[] }
interface Column { heading: string; of: (row: UsageRow) => string }
interface Press { route: string; provider: string; model?: string }
interface Line { text: string; failed: boolean }

interface List<T> {
  /** Ties the user's filter and page to this list. */
  name: string;
  headings: string[];
  items: T[];
  row: (item: T) => Row;
  /** Without it, the list has no filter. */
  search?: { label: string; text: (item: T) => string };
  pageSize?: number;
}
