//! What a judge answers.

use std::fmt::Display;

use counterfoil_record::{ErrorKind, Exchange, SkipKind, Status};

/// A judge's answer. `Err` is a verdict too: one reached early, through `?`.
pub(crate) type Ruling = Result<Verdict, Verdict>;

/// The longest stretch of a target's own text that a verdict repeats.
const MAX_QUOTE_CHARS: usize = 120;

#[derive(Clone, Debug)]
pub(crate) struct Verdict {
    pub(crate) kind: Kind,
    pub(crate) detail: String,
    pub(crate) expected: Option<String>,
    pub(crate) actual: Option<String>,
    pub(crate) reference: Option<String>,
    /// The id of the exchange that shows the fault.
    pub(crate) exchange: Option<String>,
    /// What to do about it, where the check's usual advice does not fit.
    pub(crate) fix: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Pass,
    Warn,
    Fail,
    Error(ErrorKind),
    Skip(SkipKind),
    /// The check applies, but its evidence is not there. To the runner this
    /// means "probe it"; in a finished record it is an ERROR, never a SKIP, so
    /// deleting evidence cannot make a run conformant.
    Unprobed,
    /// A payment is neither spent nor expired within the ledger range.
    Unresolved,
}

impl Verdict {
    pub(crate) fn pass(detail: impl Display) -> Self {
        Self::new(Kind::Pass, detail)
    }

    pub(crate) fn warn(detail: impl Display) -> Self {
        Self::new(Kind::Warn, detail)
    }

    pub(crate) fn fail(detail: impl Display) -> Self {
        Self::new(Kind::Fail, detail)
    }

    pub(crate) fn error(kind: ErrorKind, detail: impl Display) -> Self {
        Self::new(Kind::Error(kind), detail)
    }

    pub(crate) fn skip(kind: SkipKind, detail: impl Display) -> Self {
        Self::new(Kind::Skip(kind), detail)
    }

    pub(crate) fn unprobed() -> Self {
        Self::new(Kind::Unprobed, "the run ended before this probe was made")
    }

    pub(crate) fn unresolved() -> Self {
        let detail = "the run ended while a payment could still settle";
        Self::new(Kind::Unresolved, detail)
    }

    /// A FAIL that lists the problems, a WARN that lists the warnings, or else a PASS.
    pub(crate) fn from_findings(
        problems: &[String],
        warnings: &[String],
        pass: impl Display,
    ) -> Self {
        match (problems, warnings) {
            ([], []) => Self::pass(pass),
            ([], _) => Self::warn(list(warnings)),
            _ => Self::fail(list(problems)),
        }
    }

    /// The verdict on a check with several probes. A failure outranks missing
    /// evidence, which outranks a warning. Probes that do not apply are left
    /// out, unless none applies.
    pub(crate) fn worst_of(parts: impl IntoIterator<Item = Ruling>) -> Self {
        let rank = |verdict: &Self| match verdict.kind {
            Kind::Fail => 6,
            Kind::Unprobed => 5,
            Kind::Unresolved => 4,
            Kind::Error(_) => 3,
            Kind::Skip(SkipKind::NotApplicable) => -1,
            Kind::Skip(_) => 2,
            Kind::Warn => 1,
            Kind::Pass => 0,
        };
        let mut parts: Vec<Self> = parts.into_iter().map(Self::of).collect();
        let worst = parts.iter().map(rank).max();
        parts.retain(|part| Some(rank(part)) == worst);
        let mut details: Vec<String> = parts.iter().map(|part| part.detail.clone()).collect();
        details.dedup();
        match parts.into_iter().next() {
            Some(first) => Self {
                detail: list(&details),
                ..first
            },
            None => Self::unprobed(),
        }
    }

    pub(crate) fn of(ruling: Ruling) -> Self {
        ruling.unwrap_or_else(|early| early)
    }

    /// Adds what the clause asks for and what was seen instead.
    pub(crate) fn versus(mut self, expected: impl Display, actual: impl Display) -> Self {
        self.expected = Some(shorten(&expected.to_string()));
        self.actual = Some(shorten(&actual.to_string()));
        self
    }

    /// Names the transaction that was read back from the chain.
    pub(crate) fn referring_to(mut self, tx_hash: &str) -> Self {
        self.reference = Some(tx_hash.to_owned());
        self
    }

    /// Names the request and answer that show the fault.
    pub(crate) fn seen_in(mut self, exchange: &Exchange) -> Self {
        self.exchange = Some(exchange.id.clone());
        self
    }

    pub(crate) fn fixed_by(mut self, fix: &'static str) -> Self {
        self.fix = Some(fix);
        self
    }

    pub(crate) fn and(mut self, remark: impl Display) -> Self {
        self.detail = format!("{}; {remark}", self.detail);
        self
    }

    /// Whether the clause held, with or without a warning.
    pub(crate) fn held(&self) -> bool {
        matches!(self.kind, Kind::Pass | Kind::Warn)
    }

    pub(crate) fn status(&self) -> Status {
        match self.kind {
            Kind::Pass => Status::Pass,
            Kind::Warn => Status::Warn,
            Kind::Fail => Status::Fail,
            Kind::Skip(_) => Status::Skip,
            Kind::Error(_) | Kind::Unprobed | Kind::Unresolved => Status::Error,
        }
    }

    fn new(kind: Kind, detail: impl Display) -> Self {
        Self {
            kind,
            detail: detail.to_string(),
            expected: None,
            actual: None,
            reference: None,
            exchange: None,
            fix: None,
        }
    }
}

/// The target's own text, shortened and in quotes.
pub(crate) fn quote(text: &str) -> String {
    serde_json::Value::from(shorten(text)).to_string()
}

/// Text cut to a length that a verdict can carry.
pub(crate) fn shorten(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTE_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A target decides how many faults it has, so the list is bounded.
fn list(items: &[String]) -> String {
    const SHOWN: usize = 8;
    match items.split_at_checked(SHOWN) {
        Some((shown, rest @ [_, ..])) => format!("{}; and {} more", shown.join("; "), rest.len()),
        _ => items.join("; "),
    }
}
