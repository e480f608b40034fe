// The replies of /ui/api, as state.go, activity.go and package jobs write them.
// Times are RFC 3339. A number that is null or absent is unknown.

interface State {
  version: string;
  startedAt: string;
  now: string;
  warnings: string[];
  providers: Provider[];
  requests: Generation[];
  minutes: Minute[];
}

interface Fault { code: string; message: string; remedy?: string }
interface Minute { start: string; requests: number; errors: number; tokens: number }

interface Generation {
  id: string;
  ended: string;
  protocol: string;
  model: string;
  status: number;
  failed: boolean;
  durationMs: number;
  firstTokenMs: number | null;
  tokens: { input: number; output: number; estimated: boolean } | null;
  error: Fault | null;
}

interface Provider {
  id: string;
  name: string;
  type: string;
  hidden: boolean;
  error: Fault | null;
  realms: Realm[];
  keys: Key[];
  capabilities: { name: string; supported: boolean; reason?: string }[];
  jobs: Job[];
  listed: boolean;
  models: Model[];
}

interface Realm { name: string; configured: boolean; up: boolean; expires?: string }
interface Key { fingerprint: string; state: string; lastErrorKind?: string; quota?: Quota; quotaAt?: string }
interface Quota { unit?: string; remaining: number | null; used: number | null; total: number | null; unlimited?: boolean; unknown?: string }
interface Model { id: string; name: string; cost: string; contextWindow?: number; maxOutput?: number; unsupported?: string; hidden: boolean }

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

interface ButtonReport { supported: boolean; message?: string; keys: KeyResult[] }

interface KeyResult {
  key: string;
  outcome: string;
  message?: string;
  error?: Fault;
  quota?: Quota;
  reward?: { credits: number | null; detail?: string };
  tasks?: { title: string }[];
}

/** What an element may hold. A string is always text; false and nothing are left out. */
type Child = Node | string | false | null | undefined;
