/** The contents of a file, never its name. A seal or a zip file must be bytes. */
export type Content = string | Uint8Array | ArrayBuffer;

/** Whom you trust. Each field is the flag of `counterfoil verify` with that name. */
export interface Trust {
  /** Public keys in PEM. If you name any signer, the record must be signed by one of them. */
  keys?: Content[];
  /** A keyless signer: an email address or a workflow's URL. */
  identity?: string;
  /** The provider that vouched for `identity`. Not needed for a workflow on github.com. */
  issuer?: string;
  /** `G…` keys whose signatures on a seal count, in place of the public testnet's validators. */
  validators?: string[];
  /** Keys that speak for the seller, beside the one that is paid: a did:key, a did:jwk or an address. */
  sellerKeys?: string[];
  /** A Sigstore `trusted_root.json`, in place of the public instance's. */
  trustedRoot?: Content;
  /** Require proof that the signature is in a transparency log. */
  requireLog?: boolean;
  /** Read no range longer than this. The default is 1000. */
  maxLedgers?: number;
  /** Call a record inconclusive if its catalogue of checks is older than this. */
  minCatalogue?: number;
}

export type Result = "verified" | "inconclusive" | "refuted";

/** What `counterfoil verify --json` prints. Its texts may quote the record: escape them. */
export interface Report {
  /** Whether the record is authentic. The true record of a failing service is `verified`. */
  result: Result;
  /** Whether it is verified, covers a whole suite and has no FAIL or ERROR. */
  conformant: boolean;
  /** The catalogue of checks that it was tested to. */
  catalogue: number | null;
  /** Checks that were added after that catalogue. */
  notCovered: string[];
  /** Who signed it, in words. */
  signer: string;
  /** Whether you named that signer. If not, the service's answers could be invented. */
  signerTrusted: boolean;
  /** The repository and commit whose job signed. */
  caller?: { repository: string; commit: string; runner: string | null; run: string | null };
  /** `public testnet`, `the RPC or validator you supplied` or `unconfirmed`. */
  chain: string;
  via: "rpc" | "seal" | null;
  record: string;
  /** This and the next four are null if the file is no record. */
  digest: string | null;
  suite: string | null;
  target: string | null;
  sandbox: boolean | null;
  summary: Summary | null;
  claims: Claim[];
  /** Why it is not verified. */
  problems: { step: string; result: Result; detail: string }[];
  notes: string[];
  /** The bundle or seal, if it was needed and not given. */
  missing: string[];
}

export interface Summary {
  outcome: "conformant" | "non-conformant" | "no-verdict";
  passed: number;
  failed: number;
  warned: number;
  errored: number;
  skipped: number;
  /** Why less than the whole suite ran. */
  narrowed?: string[];
}

/** One of the things that a check's verdict rests on. */
export interface Claim {
  check: string;
  basis: "chain" | "seller" | "witnessed";
  status: "PASS" | "FAIL" | "WARN" | "ERROR" | "SKIP";
  detail: string;
  confirmed: boolean;
}

/**
 * Verifies one record, with no file or network. A bad record gives a report; a key or an option
 * that cannot be used gives a `TypeError`.
 */
export function verify(input: { record: Content; bundle?: Content | null; seal?: Content | null } & Trust): Promise<Report>;

/** The same for each record in a zip file. A key inside it is never trusted. */
export function verifyZip(input: { zip: Content } & Trust): Promise<Report[]>;
