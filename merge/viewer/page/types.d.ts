// What page_data.cpp writes. Times are nanoseconds from the start of the job.

/** Text, or a number's text and its value, which is null if it is unknown. */
type Cell = string | [string, number | null];

interface Table {
  key: string;
  title: string;
  empty: string;
  layout: "rows" | "fields" | "sentences" | "hidden";
  columns: { key: string; title: string }[];
  rows: Cell[][];
  omitted: number;
}

/** Rows of numbers, which data.js names. Text is an index into `strings`. */
type PackedMarks = Record<"calls" | "waits" | "blanks" | "regions" | "requests" | "messages", number[][]>;

type CommandName = "summary" | "diagnose" | "waits" | "overlap" | "traffic" | "regions";

interface PageData extends Record<CommandName, Table[]> {
  program: string;
  input: string;
  unboundedInput: string;
  notices: string[];
  /** Cells are [from block, to block, messages, bytes]. */
  matrix: { ranks: number; block: number; cells: number[][] };
  window: [number, number];
  work: [number, number];
  lanes: [label: string, firstRank: number, lastRank: number, threads: number][];
  path: number[][];
  detailWindows: number[][];
  detail: PackedMarks;
  overview: { bins: number; shares: string; outliers: PackedMarks } | null;
  strings: string[];
}

// What the script makes of it.

interface Stretch { lane: number; from: number; to: number }
/** `busy` is how much of it has the category: less than all for a run of polls. */
interface Categorized extends Stretch { busy: number; category: number }
interface Wait extends Categorized { kind: string; cause: number }
interface Call extends Categorized { length: number; name: string; site: string; details: string; wait?: Wait }
interface Region extends Stretch { depth: number; name: string; ended: boolean }
interface Lifetime extends Stretch { name: string; site: string; id: number; open: boolean; level: number }
interface Message extends Stretch { toLane: number }

interface Marks {
  calls: Call[];
  waits: Wait[];
  blanks: Categorized[];
  regions: Region[];
  requests: Lifetime[];
  messages: Message[];
}

/** A part of the timeline; `endLane` is one past its last lane. */
interface Area { from: number; to: number; firstLane: number; endLane: number }

/** Offsets within a lane, in pixels. */
interface Band { top: number; height: number }

interface Series { name: string; colour: string; cells: Cell[] }
